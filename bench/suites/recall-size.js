// What a question and a post cost in a tenant of 1,000,000 messages, and in one of a tenth of that.
import { withConnection } from "../../dist/db/connections/with-connection.js";
import { migrate } from "../../dist/index.js";
import { loadArchive, questionAbout, sentence, wordAt } from "../lib/archive.js";
import { elapsedMs, median, printTable } from "../lib/measure.js";
import { textBody } from "../lib/stack.js";

const perForum = 10;
const wordsAt = (count, rankOf) => Array.from({ length: count }, (_, index) => wordAt(rankOf(index))).join(" ");
const hardQuestions = [
  "the",
  ...[1, 3, 30].map((count) => wordsAt(count, (index) => 3 * index + 3)),
  wordsAt(30, (index) => 1000 + 99 * index),
];

/** Asks about messages spread over the forums of a viewer who is in one of `every`. */
async function timeQuestions(db, viewerId, every, messages) {
  const sql = "select body #>> '{parts,0,text}' as text from yoke.conversation_recall('bench', $1, $2)";
  const ask = async (question) => (await db.query(sql, [viewerId, question])).rows;
  const stride = perForum * every;
  const times = [];
  let found = 0;
  for (let index = 0; index < 240; index++) {
    const n = Math.floor(((index * 102_947) % messages) / stride) * stride + (index % perForum);
    let rows;
    const ms = await elapsedMs(async () => {
      rows = await ask(questionAbout(n));
    });
    if (index < 40) continue;
    times.push(ms);
    found += rows.some(({ text }) => text === sentence(n));
  }
  const hardTimes = [];
  for (const question of hardQuestions) hardTimes.push(await elapsedMs(() => ask(question)));
  return { "median ms": median(times), "worst ms": Math.max(...times, ...hardTimes), "% found": found / 2 };
}

/** The mean time of a post, since every so often one of them empties the index's list of new entries. */
async function timePosts(db, { id, conversation_id: forum }) {
  const text = "select from yoke.conversation_post_message('bench', $1, $2, $3)";
  const count = 5000;
  const ms = await elapsedMs(async () => {
    for (let n = 0; n < count; n++) await db.query({ name: "post", text, values: [forum, id, textBody(sentence(-n))] });
  });
  return ms / count;
}

export async function run({ withDatabase, options }) {
  const largest = Number(options.messages ?? 1_000_000);
  const [questions, posts] = [[], []];
  for (const isOneForum of [true, false]) {
    for (const messages of [largest / 10, largest]) {
      await withDatabase(async (databaseUrl) => {
        await migrate({ databaseUrl });
        await withConnection(databaseUrl, async (db) => {
          const forums = isOneForum ? 1 : messages / perForum;
          const { viewers, authors } = await loadArchive(db, { messages, forums });
          // Questions come after posts, because each of them also reads the index's new entries.
          posts.push({ messages, forums, "mean ms": await timePosts(db, authors[0]) });
          for (const [index, every] of (isOneForum ? [1] : [1, 50, 500]).entries()) {
            const figures = await timeQuestions(db, viewers[index], every, messages);
            questions.push({ messages, forums, "viewer's forums": Math.ceil(forums / every), ...figures });
          }
        });
      });
    }
  }
  printTable("Recall: a question", questions);
  printTable("Recall: a post", posts);
}
