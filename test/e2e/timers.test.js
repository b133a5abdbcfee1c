import t from "tap";
import { advanceClock, readClock } from "../support/clock.js";
import { until } from "../support/until.js";
import { call, createWorld, lastText, latch, text } from "../support/world.js";

const world = await createWorld(t);
const { db } = world;
const past = { runAt: new Date(0) };
const yearly = { cron: "0 0 1 1 *" };
const held = new Map();
const authors = new Set();

async function model(request) {
  const [said, { role, author, body }] = [lastText(request).split("\n").at(-1), request.messages.at(-1)];
  if (role === "tool") return text(JSON.stringify(body.parts[0].output));
  if (said.startsWith("[")) {
    return { parts: JSON.parse(said).map((input, index) => call("schedule_follow_up", input, `call_${index}`)) };
  }
  authors.add(`${author}: ${said}`);
  await held.get(said);
  return said === "count" ? text(`${request.messages.length} seen`) : text(`re: ${said}`);
}
const config = { agents: { agent: { model, tools: ["schedule_follow_up"] } } };

async function open(options, within = world) {
  const forum = await within.forum(options);
  const { agents } = forum.tenant;
  const target = [forum.id, forum.agent.actorId];
  return {
    ...forum,
    ...{ agents, target },
    schedule: (prompt, when) => agents.schedule(...target, prompt, when),
    list: () => agents.listSchedules(forum.id),
    answers: (count) => until(async () => (await forum.texts()).length >= count).then(within.settled),
  };
}
/** A forum with a database and a worker of its own, for a test that leaves the clock moved. */
async function openApart(t) {
  const own = await createWorld(t);
  await own.worker(config);
  return { db: own.db, settled: own.settled, forum: await open({}, own) };
}
const pollSeesTimers = async (on = db) => (await on.one("select 'timers' = any (yoke_private.due_tasks()) as due")).due;
const fire = (on = db) => on.query("select yoke_private.schedules_fire()");

t.test("bad input is refused by name, and stores nothing", async (t) => {
  const forum = await open();
  for (const [prompt, when, code, message] of [
    [" \n", past, "YK400", /prompt must not be blank/],
    [null, past, "YK400", /prompt must not be blank/],
    ["x".repeat(65_537), past, "YK413", /prompt/],
    ["p", {}, "YK400", /either run_at or cron/],
    ["p", { ...past, ...yearly }, "YK400", /either run_at or cron/],
    ["p", { runAt: "infinity" }, "YK400", /run_at must be between/],
    ["p", { runAt: "next week" }, "YK400", /timestamp/],
    ["p", { cron: "0 0 30,31 feb *" }, "YK400", /would never fire/],
    ["p", { ...yearly, timeZone: "Mars/Olympus" }, "YK400", /time_zone .* not "Mars\/Olympus"/],
    ["p", { ...yearly, timeZone: "UTC+2" }, "YK400", /time_zone/],
    ["p", { ...past, branchId: forum.id }, "YK404", /branch/],
  ]) {
    await t.rejects(forum.schedule(prompt, when), { code, message });
  }
  await t.rejects(forum.agents.schedule(forum.id, forum.user.actor.id, "p", past), { code: "YK404" });
  t.same(await forum.list(), []);
});

t.test("a timer is listed and removed by its own tenant alone", async (t) => {
  const forum = await open();
  const schedule = await forum.schedule("p", { cron: "0 9 * * *", timeZone: "Asia/Tokyo" });
  t.equal(schedule.nextRunAt.getUTCHours(), 0);
  t.same(await forum.list(), [schedule]);
  t.same(await forum.agents.listSchedules(forum.id, { afterId: schedule.id }), []);
  const { agents: others } = world.yoke.tenant("other");
  await t.rejects(others.schedule(...forum.target, "p", past), { code: "YK404" });
  await t.rejects(others.listSchedules(forum.id), { code: "YK404" });
  await t.rejects(others.unschedule(schedule.id), { code: "YK404" });
  t.same(await forum.agents.unschedule(schedule.id), schedule);
  await t.rejects(forum.agents.unschedule(schedule.id), { code: "YK404" });
});

t.test("leaving, or deleting the forum or the tenant, removes timers", async (t) => {
  for (const end of [
    (forum) => forum.conversations.leaveParticipant(forum.agent.id),
    (forum) => forum.conversations.delete(forum.id),
    (forum) => forum.tenant.delete(),
  ]) {
    const forum = await open({ tenantId: "brief" });
    const { id } = await forum.schedule("p", yearly);
    await end(forum);
    t.same(await db.query("select from yoke_private.schedules where id = $1", [id]), []);
  }
});

t.test("after downtime, three workers give each firing one turn, and missed ones fold into one", async (t) => {
  const forums = await Promise.all(Array.from({ length: 8 }, () => open()));
  await advanceClock(db, "-3 years");
  for (const forum of forums) await forum.schedule("yearly", yearly);
  await advanceClock(db, "3 years");
  for (const forum of forums) {
    for (const n of [1, 2, 3]) await forum.schedule(`once ${n}`, { runAt: new Date(Date.now() - 9000 + n * 1000) });
  }
  await Promise.all([1, 2, 3].map(() => world.worker(config)));
  for (const forum of forums) {
    await forum.answers(4);
    t.same(await forum.texts(), ["re: yearly", "re: once 1", "re: once 2", "re: once 3"]);
    t.equal((await forum.turns()).length, 4);
    const [left, ...rest] = await forum.list();
    t.ok(left.nextRunAt > new Date() && left.lastRunAt && rest.length === 0);
  }
  t.ok(authors.has("[timer]: yearly"));
});

t.test("a timer does not fire early", async (t) => {
  const forum = await open();
  const { nextRunAt } = await forum.schedule("soon", { runAt: new Date(Date.now() + 700) });
  await forum.answers(1);
  t.ok((await forum.monologue())[0].created_at >= nextRunAt);
});

t.test("a busy agent's timers wait for turns of their own, unseen by the poll", async (t) => {
  const forum = await open();
  held.set("slow", latch());
  await forum.say("slow");
  await forum.turnWith("running");
  await forum.schedule("first", past);
  await forum.schedule("second", { runAt: new Date(1) });
  await until(async () => (await forum.list()).length === 1);
  t.notOk(await pollSeesTimers());
  held.get("slow").resolve();
  await forum.answers(4);
  t.same(await forum.texts(), ["slow", "re: slow", "re: first", "re: second"]);
});

t.test("a paused agent's timers wait, unseen by the poll", async (t) => {
  const { db, forum } = await openApart(t);
  await forum.schedule("before", yearly);
  await forum.agents.pause(...forum.target);
  await advanceClock(db, "3 years");
  await forum.schedule("during", { runAt: await readClock(db) });
  await fire(db);
  t.notOk(await pollSeesTimers(db));
  t.match(await forum.list(), [{ paused: true }, { paused: true }]);
  await forum.agents.resume(...forum.target);
  await forum.answers(2);
  t.same(await forum.texts(), ["re: before", "re: during"]);
});

t.test("a timer that is locked, or whose zone has gone, holds up no other", async (t) => {
  const [locked, lost, free] = [await open(), await open(), await open()];
  const removed = await locked.schedule("removed", { runAt: new Date(Date.now() + 400) });
  const app = await db.connect();
  await app.query("begin");
  await world.yoke.tenant("acme", { db: app }).agents.unschedule(removed.id);
  const { id } = await lost.schedule("lost", yearly);
  await db.query("update yoke_private.schedules set time_zone = 'Gone/Away', next_run_at = now() where id = $1", [id]);
  await free.schedule("free", { runAt: new Date(Date.now() + 400) });
  await free.answers(1);
  await app.query("commit");
  t.same(await locked.turns(), []);
  t.match(await lost.list(), [{ error: /Gone\/Away/ }]);
  t.notOk(await pollSeesTimers());
});

t.test("a timer on a branch is answered there, with the branch's history", async (t) => {
  const forum = await open();
  const question = await forum.say("hello");
  await forum.answers(2);
  const { id: branchId } = await forum.conversations.createBranch(forum.id, question.id);
  await forum.schedule("count", { ...past, branchId });
  await until(async () => (await forum.texts(branchId)).length === 2);
  t.same(await forum.texts(branchId), ["hello", "2 seen"]);
  t.same(await forum.texts(), ["hello", "re: hello"]);
});

t.test("a timer outlasts a compaction", async (t) => {
  const { db, forum, settled } = await openApart(t);
  await forum.ask("hello");
  await forum.schedule("later", yearly);
  await forum.agents.compact(...forum.target);
  await settled();
  await advanceClock(db, "3 years");
  await forum.answers(3);
  t.equal((await forum.texts()).at(-1), "re: later");
});

t.test("schedule_follow_up", async (t) => {
  const request = (forum, ...inputs) => forum.ask(JSON.stringify(inputs));
  const lastCall = (forum) => db.one("select * from yoke.tool_calls where conversation_id = $1", [forum.id]);
  const failures = async (forum) =>
    (await db.query("select from yoke.tool_calls where conversation_id = $1 and is_error", [forum.id])).length;

  await t.test("a call that runs again after its timer has fired sets no other", async (t) => {
    const forum = await open();
    const { runAt } = JSON.parse(await request(forum, { prompt: "tea", inSeconds: 0 }));
    await forum.answers(3);
    t.equal((await forum.texts())[2], "re: tea");
    const { id } = await lastCall(forum);
    await db.query("update yoke_private.tool_calls set status = 'running' where id = $1", [id]);
    const again = await db.one("select yoke_private.follow_up_add($1, 'tea', null, '1 hour') as at", [id]);
    t.equal(again.at.toISOString(), runAt);
    t.same(await forum.list(), []);
  });

  await t.test("the model is told what is wrong with a time", async (t) => {
    const forum = await open();
    t.match(
      await request(forum, { prompt: "p", at: "2001-01-01T09:00:00Z" }),
      /has passed: it is now 2\d{3}-\d\d-\d\dT/,
    );
    t.match(await request(forum, { prompt: "p" }), /either inSeconds or at/);
    await request(forum, { prompt: "p", at: "2101-01-01T09:00:00+01:00" });
    t.match(await forum.list(), [{ byAgent: true, nextRunAt: new Date("2101-01-01T08:00Z") }]);
  });

  await t.test("at most 25 can wait, and 50 be set in a day", async (t) => {
    const forum = await open();
    const many = (count) => request(forum, ...Array(count).fill({ prompt: "p", inSeconds: 9999 }));
    const clear = async () => Promise.all((await forum.list()).map(({ id }) => forum.agents.unschedule(id)));
    await many(27);
    t.same([(await clear()).length, await failures(forum)], [25, 2]);
    await many(25);
    await clear();
    t.match(await many(1), /50 follow-ups .* in 24 hours/);
  });

  await t.test("erasing the step that set one erases the timer and its firing", async (t) => {
    const forum = await open();
    await request(forum, { prompt: "fired", inSeconds: 0 }, { prompt: "waiting", inSeconds: 9999 });
    await forum.answers(3);
    await forum.conversations.eraseMessage((await lastCall(forum)).message_id);
    t.same(await forum.list(), []);
    t.same((await forum.monologue()).find(({ trace }) => trace?.note === "timer").body.parts, []);
  });
});

t.test("no round of work failed", async (t) => {
  t.same(
    world.logs.filter(({ level, tool }) => level !== "info" && !tool),
    [],
  );
});
