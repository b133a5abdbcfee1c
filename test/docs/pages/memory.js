import { startMockProvider } from "../../models/mock-provider.js";

export default async function (t, { psql, code, withClient, startWorker, forum: openForum }) {
  const { mock, answers, env } = await startMockProvider(t);
  answers.push({ toolCalls: [{ name: "remember", arguments: '{"key": "city", "text": "Lives in Oslo."}' }] });
  answers.push({ content: "Noted." }, { content: "In Oslo." });
  startWorker(code("export default defineConfig"), env);
  const first = await openForum();
  await first.ask("I live in Oslo");
  await (await openForum()).ask("Where do I live?");
  t.match(JSON.stringify(mock.getRequests().at(-1).body.messages), "Lives in Oslo.");

  const adaId = first.user.actor.id;
  const asAda = (marker) => psql(`\\set ada ${adaId}\n${code(marker)}`);
  t.equal(await asAda("yoke.memory_put"), "plan|app");
  t.equal(await asAda("yoke.memory_delete"), "city|Lives in Oslo.\nplan|Has had the Pro plan since May.\n");
  t.match(
    await withClient(`const adaId = "${adaId}";\n${code("memories.put")}`),
    /^language Prefers Norwegian.\ncity Lives in Oslo.$/m,
  );
}
