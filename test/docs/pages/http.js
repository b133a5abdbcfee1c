import { program } from "../../support/programs.js";
import { serve } from "../../support/server.js";

export default async function (t, { world, code, shell, node, notRun, forum: openForum }) {
  notRun("useChat(", "it needs React, and test/http/chat.test.js drives the same transport");
  await world.worker({});
  const { url, base, api, asActor } = await serve(t, world);

  const session = code("yoke key create", {
    "http://127.0.0.1:8787": url,
    // The stream never ends, so it is read up to the reply. Its curl quits when the server stops.
    "api /conversations/$FORUM/events": 'grep -m1 "You said" <(exec 2>/dev/null; api /conversations/$FORUM/events)',
  });
  await t.test("curl holds a conversation", { skip: program("curl").skip || program("jq").skip }, async (t) => {
    const printed = await shell(session);
    t.notMatch(printed, '"error"');
    t.match(printed, /data: .*You said: \\"Hello/);
  });

  const forum = await openForum({ config: { model: "demo" } });
  const refused = await api.post(`/conversations/${forum.id}/messages`, { body: { parts: [{ type: "text" }] } });
  t.same(refused.body, JSON.parse(code('{"error":')));

  const listed = (await world.db.pool.query(code("limit_set("))).at(-1).rows;
  t.match(Object.fromEntries(listed.map(Object.values)), { posts: 120, streams: 8 });

  await forum.say("Hi");
  const { secret } = await asActor(forum.user.actor.id);
  const shown = await node(
    `import { EventSource } from "undici";
    const [base, id, token] = ${JSON.stringify([base, forum.id, secret])};
    function show({ seq, body }) {
      console.log(body.parts[0].text);
      if (seq === 2) events.close();
    }
    ${code("new EventSource(")}`,
    { language: "js" },
  );
  t.match(shown, /^Hi\nYou said: "Hi"/);
}
