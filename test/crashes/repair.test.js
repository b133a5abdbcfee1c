import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import t from "tap";
import { createFolder } from "../support/cli.js";
import { postgresBin } from "../support/programs.js";
import { until } from "../support/until.js";
import { createWorld, text } from "../support/world.js";
import { createScene } from "./scene.js";
import { scriptedConfig } from "./script.js";

t.jobs = 6;

/** Has the app's own trigger refuse the messages that match `condition`. */
const refuse = (db, condition) =>
  db.query(`
    create or replace function refuse() returns trigger language plpgsql as $$ begin raise exception 'refused %', new.body; end $$;
    create or replace trigger refuse before insert on yoke.messages for each row when (${condition}) execute function refuse()`);

t.test("turn_retry carries a failed turn on from its stored steps", async (t) => {
  const scene = await createScene(t);
  const { db, forum } = scene;
  await forum.tenant.agents.create("agent", { maxSteps: 1 });
  const worker = scene.spawn("w");
  await forum.say("call charge");
  const { id } = await forum.turnWith("failed");
  await scene.transcript(2);

  t.match(await db.one("select * from yoke.turn_retry('acme', $1)", [id]), { id, status: "queued" });
  t.equal((await scene.transcript(3))[2], "w: charge ran");
  t.equal(worker.stdout.match(/reached charge/g).length, 1);
  t.match(await forum.turns(), { length: 1, 0: { status: "done", error: null } });
  await t.rejects(db.query("select yoke.turn_retry('acme', $1)", [id]), { code: "YK409" });
  await t.rejects(db.query("select yoke.turn_retry('other', $1)", [id]), { code: "YK404" });
});

t.test("a copy that fails holds back only its own forum, until it is retried or discarded", async (t) => {
  const scene = await createScene(t);
  const { db, forum } = scene;
  const worker = scene.spawn("w", { env: { YOKE_LOG_LEVEL: "debug" } });
  const setAside = async () => {
    const row = await until(() => db.one("select * from yoke.set_aside"));
    // Only the repair may bring it back.
    await until(() =>
      db.one(`update yoke_private.outbox set retry_at = now() + interval '1 hour'
        where retry_at > clock_timestamp() + interval '0.2 seconds' returning id`),
    );
    return row;
  };

  await refuse(db, "new.in_monologue and new.body::text like '%secret%'");
  const posted = await forum.say("secret");
  await forum.say("behind it");
  const ingestion = await setAside();
  t.match(ingestion, { stage: "ingestion", message_id: posted.id, conversation_id: forum.id, error: /refused/ });
  t.equal(await (await scene.newForum()).ask("elsewhere"), "w: elsewhere");
  t.same(await forum.monologue(), []);
  await t.rejects(db.query("select yoke.set_aside_discard('other', $1)", [ingestion.id]), { code: "YK404" });
  await db.query("select yoke.set_aside_discard('acme', $1)", [ingestion.id]);
  t.same(await scene.transcript(3), ["secret", "behind it", "w: behind it"]);
  t.ok(await db.one("select from yoke.stream where type = 'conversation.copy.discarded'"));

  await refuse(db, "not new.in_monologue and new.body::text like '%w: secret%'");
  await forum.say("secret again");
  const egress = await setAside();
  t.equal(egress.stage, "egress");
  await db.query("drop trigger refuse on yoke.messages");
  await db.query("select yoke.set_aside_retry('acme', $1)", [egress.id]);
  t.same((await scene.transcript(5)).slice(3), ["secret again", "w: secret again"]);
  t.match(worker.stderr, /yoke.set_aside/);
  t.notMatch(worker.stderr, /secret/, "the log leaves out an error that quotes a message");
});

t.test("deleting every job, again and again, loses nothing", async (t) => {
  const scene = await createScene(t);
  await scene.spawn("w").started();
  const forums = await Promise.all(Array.from({ length: 5 }, () => scene.newForum()));
  let deleted = 0;
  const deleteJobs = async () => {
    deleted += (await scene.db.query("delete from yoke_worker._private_jobs returning id")).length;
  };
  for (const count of [2, 4, 6]) {
    for (const forum of forums) await forum.say("call charge");
    await until(async () => {
      await deleteJobs();
      return (await Promise.all(forums.map((forum) => forum.texts()))).every(({ length }) => length >= count);
    });
  }
  t.ok(deleted > 0);
  for (const forum of forums) t.same(await forum.texts(), Array(3).fill(["call charge", "w: charge ran"]).flat());
});

t.test(
  "an open transaction delays only the forum that it wrote to, and its post is delivered after later ones",
  async (t) => {
    const scene = await createScene(t);
    const { forum } = scene;
    const worker = scene.spawn("w", { hold: ["model"] });
    await forum.say("first");
    await worker.reached("model");

    const app = await scene.db.connect();
    await app.query("begin");
    const { conversations } = scene.yoke.tenant("acme", { db: app });
    await conversations.postMessage(forum.id, text("held"), { authorParticipantId: forum.user.stint.id });
    worker.release();
    await forum.turnWith("done");
    const other = await scene.newForum();
    for (const word of ["one", "two"]) t.equal(await other.ask(word), `w: ${word}`);
    t.same(await forum.texts(), ["first"]);

    await app.query("commit");
    t.same(await scene.transcript(4), ["first", "held", "w: first", "w: held"]);
  },
);

t.test("a worker stops when a later schema has changed even its heartbeat", async (t) => {
  const scene = await createScene(t);
  const worker = scene.spawn("w", { hold: ["model"] });
  await scene.forum.say("hello");
  await worker.reached("model");
  await scene.db.query(`insert into yoke.migrations (name, hash) values ('999999-next', 'next');
    drop function yoke_private.worker_heartbeat`);
  t.match(await worker.exited, { code: 1, stderr: /\nerror: [^\n]*999999-next[^\n]*\n$/ });
  t.match(await scene.forum.turns(), [{ status: "queued" }], "its turn is handed back");
});

t.test("a restored backup finishes the turns that were running, and leaves the original's workers alone", async (t) => {
  const scene = await createScene(t);
  const original = await scene.embed("original", { hold: ["model"] });
  await scene.forum.say("hello");
  await until(() => original.visits.length > 0 && scene.listening(original.id));
  const listener = () =>
    scene.db.one("select pid from pg_stat_activity where application_name = $1", [`yoke listener ${original.id}`]);
  const before = await listener();

  const copy = await createWorld(t, { migrated: false });
  const dump = join(createFolder(t), "backup");
  const run = (program, ...args) => promisify(execFile)(join(postgresBin(), program), args);
  await run("pg_dump", "--format=custom", "--file", dump, scene.db.url);
  await run("pg_restore", "--exit-on-error", "--dbname", copy.db.url, dump);
  await copy.worker(scriptedConfig("copy", () => {}));
  await copy.settled();
  const { conversations } = copy.yoke.tenant("acme");
  const messages = await conversations.listMessages(scene.forum.id, { viewerActorId: scene.forum.user.actor.id });
  t.same(
    messages.map(({ body }) => body.parts[0].text),
    ["hello", "copy: hello"],
  );
  t.same(await listener(), before);
});
