import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import t from "tap";
import { checkout, createFolder } from "../support/cli.js";
import { until } from "../support/until.js";
import { createWorld } from "../support/world.js";
import { createScene, spawnWorker, toolsIn, use, useAll } from "./scene.js";

const run = promisify(execFile);
const node = (...args) => ({ command: process.execPath, args, listWaitMs: 60_000 });
const stubborn = (...args) => node(join(checkout, "test/mcp/stdio-server.js"), ...args);
const everything = node(join(checkout, "node_modules/@modelcontextprotocol/server-everything/dist/index.js"), "stdio");

/** A process that nobody has reaped yet has ended too. */
async function hasEnded(pid) {
  const { stdout } = await run("ps", ["-o", "stat=", "-p", pid]).catch((error) => {
    if (error.code !== 1) throw error;
    return error;
  });
  return /^\s*(Z|$)/.test(stdout);
}

t.test("the MCP project's example server works, and gets none of the worker's secrets", async (t) => {
  process.env.YOKE_TEST_SECRET = "secret";
  const { forum, model, warnings } = await createScene(t, { ...everything, env: { GIVEN: "given" } });
  t.ok((await toolsIn(forum)).length > 10);
  t.match(warnings(), { length: 1, 0: { tool: "simulate-research-query", reason: /task/ } });
  t.equal((await use(forum, 'shop__echo {"message":"größe"}')).output, "Echo: größe");
  t.match((await use(forum, 'shop__get-sum {"a":2,"b":3}')).output, /is 5/);
  const weather = await use(forum, 'shop__get-structured-content {"location":"Chicago"}');
  t.type(weather.output.temperature, "number");
  t.match(await use(forum, "shop__get-tiny-image"), { isError: false, output: /image\/png, attached/ });
  t.match(model.requests.at(-1).messages.at(-1).body.parts, [{ type: "tool_result" }, { type: "image" }]);

  const env = JSON.parse((await use(forum, "shop__get-env")).output);
  t.same(
    Object.keys(env).filter((name) => !/^(HOME|LOGNAME|PATH|SHELL|TERM|USER|__CF_\w+)$/.test(name)),
    ["GIVEN"],
  );
  await forum.say("shop__toggle-simulated-logging");
  await forum.turnWith("waiting");
});

t.test("a server keeps digits, survives a flood, is started again, and ends with the worker", async (t) => {
  const { forum, worker, model } = await createScene(t, stubborn());
  const { output: pid } = await use(forum, "shop__pid");
  await use(forum, 'shop__number {"id":1234567890123456789}');
  const [{ output }] = model.requests.at(-1).messages.at(-1).body.parts;
  t.same([output.text, `${output.data.id}`], ["1234567890123456789", "9007199254740993"]);
  const results = await useAll(forum, "shop__wait", "shop__flood");
  t.match(results.map(({ output }) => output).sort(), [/more than 16 MiB/, /^waited$/]);
  await use(forum, "shop__grow");
  t.ok((await toolsIn(forum)).includes("shop__grown"), "news of a changed list is heeded");
  t.equal((await use(forum, "shop__pid")).output, pid);

  t.match(await use(forum, "shop__die"), { isError: true, output: /has ended\. The call may have taken effect/ });
  const { output: next } = await use(forum, "shop__pid");
  t.not(next, pid);
  t.notOk(await hasEnded(next));
  await worker.stop();
  await until(() => hasEnded(next));
});

t.test("a server, and what it started, ends with a worker that is killed", async (t) => {
  const world = await createWorld(t);
  const worker = spawnWorker(t, world, stubborn("modern"));
  const pids = (await useAll(await world.forum(), "shop__pid", "shop__helper")).map(({ output }) => output);
  t.same(await Promise.all(pids.map(hasEnded)), [false, false]);
  worker.child.kill("SIGKILL");
  for (const pid of pids) await until(() => hasEnded(pid));
});

t.test("a command that cannot start is logged with its cause, and the agent answers", async (t) => {
  const broken = node("-e", "console.error('Set SHOP_KEY'); process.exit(1)");
  const file = { mcp: { broken }, agent: { tools: ["shop.*", "broken.*"] } };
  const { forum, warnings } = await createScene(t, { command: join(createFolder(t), "missing") }, file);
  t.same(await toolsIn(forum), []);
  const about = (name) => warnings().find(({ server }) => server === name);
  t.match(about("shop"), { reason: "could not be started (ENOENT)" });
  t.match(about("broken"), { reason: "has ended", detail: /Set SHOP_KEY/ });
});

t.test("a worker whose file has no server does not load the client", async (t) => {
  const world = await createWorld(t);
  const script = `import { Session } from "node:inspector";
    import { startWorker } from "./dist/index.js";
    const config = { agents: { agent: { model: "demo" } } };
    await (await startWorker({ databaseUrl: process.env.DATABASE_URL, config })).stop();
    const session = new Session();
    session.connect();
    session.on("Debugger.scriptParsed", ({ params }) => console.log(params.url));
    session.post("Debugger.enable");`;
  const options = { cwd: checkout, env: { DATABASE_URL: world.db.url } };
  const { stdout } = await run(process.execPath, ["--input-type=module", "-e", script], options);
  t.match(stdout, "capabilities/mcp/index.js");
  t.notMatch(stdout, "@modelcontextprotocol");
});
