import { Logger, runMigrations } from "graphile-worker";
import t from "tap";
import { createFolder, runYoke, spawnYoke } from "../support/cli.js";
import { createDatabase, createRole } from "../support/database.js";
import { createWorld } from "../support/world.js";

const started = /worker has started/;

t.test("SIGTERM lets the running step finish, and no log line holds its text", async (t) => {
  const world = await createWorld(t);
  const forum = await world.forum();
  const cwd = createFolder(t, {
    "agents/held.mjs": `import { once } from "node:events";
      setInterval(() => {}, 1000);
      async function model() {
        const signalled = once(process, "SIGTERM");
        console.log("model called");
        await signalled;
        return { parts: [{ type: "text", text: "secret reply" }] };
      }
      export default { agents: { agent: { model } } };`,
  });
  const env = { DATABASE_URL: world.db.url, YOKE_LOG_LEVEL: "debug" };
  const worker = spawnYoke(t, ["worker", "--config", "agents/held.mjs", "--concurrency", "7"], { cwd, env });
  await forum.say("secret question");
  await worker.waitFor(/model called/);
  t.same(await world.db.query("select pid, concurrency from yoke.workers"), [
    { pid: worker.child.pid, concurrency: 7 },
  ]);

  worker.child.kill("SIGTERM");
  const { code, stderr } = await worker.exited;
  t.equal(code, 0);
  t.same(await forum.texts(), ["secret question", "secret reply"]);
  t.same(await world.db.query("select from yoke.workers"), []);
  t.notMatch(stderr, /secret/);
});

t.test("with no config file, it outlives the app's Graphile install, and leaves for a newer schema", async (t) => {
  const world = await createWorld(t);
  const forum = await world.forum({ config: { model: "demo" } });
  const worker = spawnYoke(t, ["worker"], { env: { DATABASE_URL: world.db.url } });
  t.match(await forum.ask("before"), /before/);

  await runMigrations({ connectionString: world.db.url, logger: new Logger(() => () => {}) });
  t.match(await forum.ask("after"), /after/);

  await world.db.query("insert into yoke.migrations (name, hash) values ('999999-next', 'next')");
  t.match(await worker.exited, { code: 1, stderr: /\nerror: .*999999-next.*upgrade yoke-pg\.\n$/ });
});

t.test("a role that is not a superuser migrates, and its worker answers", async (t) => {
  const role = await createRole(t);
  const world = await createWorld(t, { migrated: false });
  await world.db.query(`grant create on database ${world.db.name} to ${role.name}`);
  const env = { DATABASE_URL: role.urlFor(world.db) };
  t.match(await runYoke(t, ["migrate"], { env }), { code: 0, stdout: /up to date/ });
  await spawnYoke(t, ["worker"], { env }).waitFor(started);
  t.match(await (await world.forum({ config: { model: "demo" } })).ask("hello"), /hello/);
});

t.test("status shows the backlog, then turns, failures and workers", async (t) => {
  const world = await createWorld(t);
  const env = { DATABASE_URL: world.db.url };
  const forum = await world.forum({ tenantId: "ac\x1b[2Jme", config: { model: "openai:m" } });
  await forum.say("hello");
  const waiting = await runYoke(t, ["status"], { env });
  t.match(waiting.stdout, /STAGE +PENDING.*\n +ingestion +1 +0 .*Workers: none.*`yoke worker`/s);

  const worker = await world.worker({});
  await world.settled();
  t.match((await runYoke(t, ["status"], { env })).stdout, /TENANT ID.*\n.* acme .*needs OPENAI_API_KEY/);
  const status = JSON.parse((await runYoke(t, ["status", "--json"], { env })).stdout);
  t.same(status.backlog, []);
  t.hasStrict(status, {
    turns: [{ status: "failed", count: 1 }],
    failures: [{ conversationId: forum.id }],
    workers: [{ id: worker.id, pid: process.pid }],
  });
});

t.test("status needs app access, and says so", async (t) => {
  const role = await createRole(t);
  const db = await createDatabase(t);
  const env = { DATABASE_URL: role.urlFor(db) };
  t.match(await runYoke(t, ["status"], { env }), { code: 1, stderr: /^error: .*permission denied.*access_grant/ });
  await db.query("select yoke.access_grant($1, 'app')", [role.name]);
  t.match(await runYoke(t, ["status"], { env }), { code: 0, stdout: /Backlog: empty/ });
});
