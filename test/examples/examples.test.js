import t from "tap";
import { until } from "../support/until.js";
import { openExample } from "./example.js";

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
