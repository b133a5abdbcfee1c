import { createClient, textOf } from "yoke-pg";

const yoke = createClient({ databaseUrl: process.env.DATABASE_URL });
const { conversations, agents, memories } = yoke.tenant("home");

// Each of these calls returns what an earlier run made.
const forum = await conversations.create({ key: process.env.CHAT ?? "me" });
const assistant = await agents.create("assistant");
const me = await conversations.createActor({ key: "me", metadata: { name: "Me" } });
const stint = await conversations.addParticipant(forum.id, me.id);
await conversations.addParticipant(forum.id, assistant.id);

function print({ authorParticipantId, body }) {
  console.log(`${authorParticipantId === stint.id ? "me" : "assistant"}: ${textOf(body)}`);
}

const commands = {
  async say(text) {
    await conversations.postMessage(forum.id, { parts: [{ type: "text", text }] }, { authorParticipantId: stint.id });
  },
  async follow() {
    const afterSeq = Math.max(0, forum.lastSeq - 10);
    for await (const message of conversations.watch(forum.id, { viewerActorId: me.id, afterSeq })) print(message);
  },
  async search(query = "") {
    for (const message of await conversations.search(query, { viewerActorId: me.id })) print(message);
  },
  async memories() {
    for (const { key, text } of await memories.list(me.id)) console.log(`${key}: ${text}`);
  },
  async every(cron = "", prompt = "") {
    const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
    await agents.schedule(forum.id, assistant.id, prompt, { cron, timeZone });
  },
  async reminders() {
    for (const { id, nextRunAt, prompt } of await agents.listSchedules(forum.id)) console.log(id, nextRunAt, prompt);
  },
  async cancel(id = "") {
    await agents.unschedule(id);
  },
};

const [name, ...args] = process.argv.slice(2);
try {
  if (!Object.hasOwn(commands, name)) throw new Error(`Commands: ${Object.keys(commands).join(", ")}`);
  await commands[name](...args);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
await yoke.close();
