import { createClient, textOf } from "yoke-pg";

const yoke = createClient({ databaseUrl: process.env.DATABASE_URL });
const { conversations, agents } = yoke.tenant("friends");

// Each of these calls returns what an earlier run made.
const forum = await conversations.create({ key: "trip" });
for (const name of ["planner", "treasurer"]) {
  await conversations.addParticipant(forum.id, (await agents.create(name)).id);
}

async function join(name) {
  const person = await conversations.createActor({ key: name, metadata: { name } });
  return conversations.addParticipant(forum.id, person.id);
}

const [command, name, text] = process.argv.slice(2);
if (command === "say" && text) {
  const { id: authorParticipantId } = await join(name);
  await conversations.postMessage(forum.id, { parts: [{ type: "text", text }] }, { authorParticipantId });
} else if (command === "follow" && name) {
  const { actorId: viewerActorId } = await join(name);
  for await (const { authorParticipantId, body } of conversations.watch(forum.id, { viewerActorId })) {
    const author = (await conversations.roster(forum.id)).find(({ id }) => id === authorParticipantId);
    console.log(`${author?.name ?? "system"}: ${textOf(body)}`);
  }
} else {
  console.error("Usage: node app.js say NAME TEXT | follow NAME");
  process.exitCode = 1;
}
await yoke.close();
