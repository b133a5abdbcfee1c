// How often recall finds the messages that answer a question. The file is in the form of LoCoMo's locomo10.json.
import { readFileSync } from "node:fs";
import { createClient, migrate } from "../../dist/index.js";
import { elapsedMs, median, printTable } from "../lib/measure.js";
import { textBody } from "../lib/stack.js";

const categories = { 1: "several messages", 2: "time", 3: "inference", 4: "one message" };
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Posts each turn as its speaker, without its date. Returns the forum, a viewer, and each message's label. */
async function post(conversations, dialogue) {
  const { id } = await conversations.create();
  const stints = new Map();
  for (const name of [dialogue.speaker_a, dialogue.speaker_b]) {
    const actor = await conversations.createActor({ metadata: { name } });
    stints.set(name, await conversations.addParticipant(id, actor.id));
  }
  const labels = new Map();
  for (let session = 1; dialogue[`session_${session}`]; session++) {
    for (const { speaker, text, blip_caption: caption, dia_id: label } of dialogue[`session_${session}`]) {
      const body = textBody(caption ? `${text} ${caption}` : text);
      const message = await conversations.postMessage(id, body, { authorParticipantId: stints.get(speaker).id });
      labels.set(message.id, label);
    }
  }
  return { conversationId: id, viewerActorId: stints.get(dialogue.speaker_a).actorId, labels };
}

async function ask(conversations, { conversation, qa, sample_id: sample }) {
  const { labels, ...scope } = await post(conversations, conversation);
  const results = [];
  for (const { question, evidence, category } of qa) {
    if (!categories[category] || !evidence?.length) continue;
    let found;
    const ms = await elapsedMs(async () => {
      found = (await conversations.recall(question, scope)).map(({ id }) => labels.get(id));
    });
    results.push({ sample, category, ms, share: mean(evidence.map((label) => Number(found.includes(label)))) });
  }
  return results;
}

const row = (questions, results) => ({
  questions,
  count: results.length,
  "recall at 10": 100 * mean(results.map(({ share }) => share)),
  "median ms": median(results.map(({ ms }) => ms)),
});

export const run = ({ withDatabase, file }) =>
  withDatabase(async (databaseUrl) => {
    const samples = JSON.parse(readFileSync(file, "utf8"));
    await migrate({ databaseUrl });
    const yoke = createClient({ databaseUrl });
    const results = [];
    for (const sample of samples) results.push(...(await ask(yoke.tenant("bench").conversations, sample)));
    await yoke.close();
    const rowsBy = (key, name = (value) => value) =>
      [...new Set(results.map((result) => result[key]))].sort().map((value) =>
        row(
          name(value),
          results.filter((result) => result[key] === value),
        ),
      );
    printTable("Recall, on words alone", [
      ...rowsBy("sample"),
      ...rowsBy("category", (category) => categories[category]),
      row("all", results),
    ]);
  });
