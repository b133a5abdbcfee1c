// What each operation costs at 100,000 messages and at 1,000,000. All of them are written by real turns.
import { medianMs, printTable, repeat } from "../lib/measure.js";
import { prose, startStack } from "../lib/stack.js";

const turnsPerForum = 5;
const rareWord = "zeppelin";

async function grow(stack, forums, count) {
  await repeat(count - forums.length, 200, async () => {
    const forum = await stack.openForum();
    const isFirst = forums.push(forum) === 1;
    for (let turn = 0; turn < turnsPerForum; turn++)
      await stack.turn(forum, isFirst ? `${prose()} ${rareWord}` : prose());
  });
  await stack.pool.query("vacuum analyze");
  await stack.pool.query("checkpoint");
}

async function timeOperations(stack, forums) {
  const anyForum = () => forums[Math.floor(Math.random() * forums.length)];
  const view = (name) => () => stack.pool.query(`select * from yoke.${name}`);
  const ofAForum = (name) => () =>
    stack.pool.query(`select * from yoke.${name} where conversation_id = $1`, [anyForum().id]);
  const operations = {
    list: (forum = anyForum()) => forum.conversations.listMessages(forum.id, { viewerActorId: forum.actorId }),
    "search, rare word": () =>
      stack.pool.query("select * from yoke.conversation_search('bench', $1, $2)", [forums[0].agentId, rareWord]),
    "turns of a forum": ofAForum("turns"),
    "turns, latest 50": view("turns order by id desc limit 50"),
    "turns, failed": view("turns where status = 'failed'"),
    "monologues of a forum": ofAForum("monologues"),
    ...Object.fromEntries(["jobs", "backlog", "workers", "set_aside", "approvals"].map((name) => [name, view(name)])),
    turn: () => stack.turn(anyForum(), prose()),
    post: () => stack.postInSql(anyForum(), prose()),
  };
  const times = {};
  for (const [name, operation] of Object.entries(operations)) times[name] = await medianMs(() => operation(), 500);
  return times;
}

export const run = ({ withDatabase }) =>
  withDatabase(async (databaseUrl) => {
    const stack = await startStack(databaseUrl);
    const forums = [];
    // A forum and its monologue are two conversations, and a turn is four messages.
    await grow(stack, forums, 5000);
    const small = await timeOperations(stack, forums);
    await grow(stack, forums, 50_000);
    const large = await timeOperations(stack, forums);
    await stack.stop();
    printTable(
      "Size: median ms",
      Object.keys(small).map((operation) => ({
        operation,
        "100,000 messages": small[operation],
        "1,000,000 messages": large[operation],
        ratio: large[operation] / small[operation],
      })),
    );
  });
