import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import t from "tap";
import { startWorker } from "yoke-pg";
import { scriptedModel, waitForTurns } from "yoke-pg/testing";
import { checkout, spawnYoke } from "../support/cli.js";
import { createDatabase } from "../support/database.js";
import { program } from "../support/programs.js";
import { until } from "../support/until.js";

const lines = (text) => text.split("\n").slice(0, -1);

/** An example's folder, with a database of its own. */
async function openExample(t, name, command, script) {
  const db = await createDatabase(t);
  const options = { cwd: join(checkout, "examples", name), env: { DATABASE_URL: db.url, TZ: "Asia/Tokyo" } };
  const settled = () => waitForTurns({ databaseUrl: db.url });
  return {
    db,
    env: options.env,
    settled,
    worker: () => spawnYoke(t, ["worker"], options),
    /** Runs a command of the app, waits for the agents, and gives the lines that it printed. */
    async app(...args) {
      const { stdout } = await promisify(execFile)(command, [script, ...args], options);
      await settled();
      return lines(stdout);
    },
    /** Starts a command that runs until stopped, and gives a way to read its lines so far. */
    background(...args) {
      const child = spawn(command, [script, ...args], { ...options, stdio: ["ignore", "pipe", "inherit"] });
      const closed = once(child, "close");
      t.teardown(() => child.kill() && closed);
      let printed = "";
      child.stdout.on("data", (chunk) => {
        printed += chunk;
      });
      return () => lines(printed);
    },
  };
}

const python = program("python");

t.test(
  "support: a refund is paid once, after approval, for the customer's own order",
  { skip: python.skip },
  async (t) => {
    const { db, app, worker, background, settled } = await openExample(t, "support", python.path, "app.py");
    const refunds = () => db.query("select order_id, cents from shop.refunds");
    const pending = async () => (await app("approvals"))[0].split(" ")[0];
    async function answer() {
      await until(async () => (await db.query("select from yoke.turns where status = 'waiting'")).length === 0);
      await settled();
      return (await app("transcript", "ada")).at(-1);
    }
    await app("setup");
    background("payments");

    await t.test("with the example's own worker", async (t) => {
      const running = worker();
      t.teardown(() => running.child.kill() && running.exited);
      await app("say", "ada", "Please refund order 1001");
      t.same(await refunds(), []);
      await app("approve", await pending(), "maria");
      t.equal(await answer(), "support: I have refunded $49.00.");

      await app("say", "ada", "And 1002");
      await app("deny", await pending(), "maria", "It was used");
      t.match(await answer(), /could not refund it.*It was used/);
      await app("say", "ada", "And 2001");
      t.match(await answer(), /cannot find that order/);
    });

    await t.test("with a model that refunds twice, and someone else's order", async (t) => {
      const refund = (id) => ({ tool: "refund", input: { id } });
      const model = scriptedModel([refund("1001"), refund("2001"), "Sorry."]);
      const running = await startWorker({ databaseUrl: db.url, config: { agents: { support: { model } } }, env: {} });
      t.teardown(() => running.stop());
      await app("say", "ada", "Refund everything");
      for (const steps of [2, 3]) {
        await app("approve", await pending(), "maria");
        await until(() => model.requests.length === steps);
        await settled();
        t.match(model.requests.at(-1).messages.at(-1).body.parts, [{ isError: true, output: /no such order/ }]);
      }
    });
    t.same(await refunds(), [{ order_id: "1001", cents: 4900 }]);
  },
);

t.test("group: the planner skips small talk, and calls on the treasurer", async (t) => {
  const { app, worker, background } = await openExample(t, "group", process.execPath, "app.js");
  worker();
  const printed = background("follow", "Ann");
  await app("say", "Ann", "Morning, all");
  await app("say", "Bo", "Shall we go to Lisbon?");
  await until(() => printed().length >= 4);
  t.same(printed(), [
    "Ann: Morning, all",
    "Bo: Shall we go to Lisbon?",
    "planner: Bo suggests Lisbon. @treasurer, can we afford it?",
    "treasurer: The fund has $900, which is $450 each for Ann and Bo.",
  ]);
});

t.test("assistant: it remembers a person in a new conversation, until asked to forget", async (t) => {
  const { db, env, app, worker } = await openExample(t, "assistant", process.execPath, "app.js");
  worker();
  async function answerTo(words) {
    await app("say", words);
    const last = "select body #>> '{parts,0,text}' as text from yoke.messages where not in_monologue order by id desc";
    return (await db.query(last))[0].text;
  }
  await app("say", "Remember that my city is Oslo");
  env.CHAT = "trip";
  t.equal(await answerTo("What is my city?"), "Your city is Oslo.");
  t.equal((await db.query("select from yoke.conversations where join_id is null")).length, 2);
  t.same(await app("memories"), ["city: Oslo"]);
  await app("say", "Forget my city");
  t.equal(await answerTo("What is my city?"), "I do not know.");
});

t.test("assistant: it finds what compaction has dropped, and gives reminders", async (t) => {
  const { db, app, worker, background, settled } = await openExample(t, "assistant", process.execPath, "app.js");
  worker();
  const printed = background("follow");
  const hears = (line) =>
    t.resolves(
      until(() => printed().includes(`assistant: ${line}`)),
      line,
    );
  await app("say", "The spare key is under the blue pot");
  for (let day = 0; day < 30; day++) {
    await db.query(
      `select yoke.conversation_post_message(tenant_id, conversation_id, author_participant_id, $1)
       from yoke.messages where seq = 1 and not in_monologue`,
      [{ parts: [{ type: "text", text: `Day ${day}. ${"Nothing much happened. ".repeat(100)}` }] }],
    );
    await settled();
  }
  const recent = await db.query(
    "select body from yoke.messages m join yoke.monologues o on o.id = m.conversation_id where o.state = 'active'",
  );
  t.notMatch(JSON.stringify(recent), "blue pot");
  await app("say", "What did I say about the key?");
  await hears("You told me: The spare key is under the blue pot");
  t.equal((await app("search", '"spare key"')).at(-1), "me: The spare key is under the blue pot");

  await app("say", "Remind me in 1 second to stretch");
  await hears("Reminder: stretch");
  await app("every", "0 8 1 jan *", "Plan the year");
  const [reminder] = await app("reminders");
  t.match(reminder, /-12-31T23:00:00.000Z Plan the year$/);
  await app("cancel", reminder.split(" ")[0]);
  t.same(await app("reminders"), []);
});
