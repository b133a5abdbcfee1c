import { exec } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import t from "tap";
import { plainText } from "../../dist/cli/terminal-text.js";
import { createFolder, runYoke, spawnYoke } from "../support/cli.js";
import { createDatabase, urlWith } from "../support/database.js";
import { serve } from "../support/server.js";
import { createWorld } from "../support/world.js";

const project = createFolder(t);
const pidFile = join(project, ".yoke/data/postmaster.pid");

/** Chats on the shared server, with this config file. */
async function chatWith(t, config, input, args = []) {
  const cwd = createFolder(t, { "yoke.config.mjs": `export default ${config}` });
  return runYoke(t, ["dev", ...args], { cwd, input, env: { DATABASE_URL: (await createDatabase(t)).url } });
}

t.test("piped lines are each answered in turn, and the database is stopped", async (t) => {
  const input = "hello\r\n\r\nwhat time is it?\r\nbye";
  const { code, stdout } = await runYoke(t, ["dev"], { cwd: project, input });
  t.equal(code, 0);
  t.match(stdout.match(/^(demo>| {2}\[).*/gm), [
    /^demo> You said: "hello"$/,
    /\[monologue\] calls current_time \{\}/,
    /\[monologue\] result ".*GMT/,
    /^demo> The tool answered/,
    /^demo> You said: "bye"$/,
  ]);
  t.notOk(existsSync(pidFile));
});

t.test("while it runs, its psql command works and a second one is refused; Ctrl-C ends everything", async (t) => {
  const dev = spawnYoke(t, ["dev"], { cwd: project });
  const [, psql] = await dev.waitFor(/Database: (.*)\n/);
  const server = Number.parseInt(readFileSync(pidFile, "utf8"), 10);
  const { stdout } = await promisify(exec)(`${psql} -XAtc "select count(*) from yoke.turns"`);
  t.equal(stdout, "3\n", "the earlier run's turns were kept");

  t.match(await runYoke(t, ["dev"], { cwd: project }), { code: 1, stderr: /^error: .*already in use.*\n$/ });
  dev.child.stdin.write("still there?\n");
  await dev.waitFor(/still there/);
  t.notMatch(dev.stdout, /hello/, "history is not printed again");

  dev.child.kill("SIGINT");
  t.equal((await dev.exited).code, 0);
  t.throws(() => process.kill(server, 0), { code: "ESRCH" });
});

t.test("the config that init writes works, and a named database's password is not printed", async (t) => {
  const db = await createDatabase(t, { migrated: false });
  const password = new URL(db.url).password || "hunter2";
  const cwd = createFolder(t);
  t.equal((await runYoke(t, ["init"], { cwd })).code, 0);
  const env = { DATABASE_URL: urlWith(db.url, { password }) };
  const { stdout, stderr } = await runYoke(t, ["dev"], { cwd, env, input: "time?\n" });
  t.match(stdout, /calls current_time.*assistant> The tool answered/s);
  t.match(stderr, db.name);
  t.notMatch(stderr, `:${password}@`);
  t.notOk(existsSync(join(cwd, ".yoke")));
});

t.test("a model cannot control the terminal or pass for another speaker", async (t) => {
  const text = JSON.stringify("\x1b[2J\x1b]0;title\x07a\rb\x9b1mc\x08\nyou> d");
  const config = `{ agents: { a: {}, b: { model: async () => ({ parts: [{ type: "text", text: ${text} }] }) } } }`;
  t.equal((await chatWith(t, config, "hi\n", ["--agent", "b"])).stdout, "b> abc\n  you> d\n");
  t.equal(plainText("é\t👩‍👩‍👧 \u202eabc\x1b"), "é\t👩‍👩‍👧 abc");
});

t.test("a failed turn gives its error and a failing exit code", async (t) => {
  const config = '{ agents: { a: { maxAttempts: 1, model: async () => { throw new Error("out of tea"); } } } }';
  t.match(await chatWith(t, config, "hi\n"), { code: 1, stdout: /^a> Sorry/, stderr: /turn failed: .*out of tea/ });
});

t.test("a line over the limit is refused, and the next is answered", async (t) => {
  const result = await chatWith(t, '{ agents: { a: { model: "demo" } } }', `${"x".repeat(2 ** 20)}\nhi\n`);
  t.match(result, { code: 1, stdout: /^a> You said: "hi"/, stderr: /Not sent: / });
});

t.test("a post that no agent answers does not hold the chat up", async (t) => {
  const result = await chatWith(t, '{ agents: { a: { model: "demo", respond: "mention" } } }', "hi\n");
  t.match(result, { code: 0, stdout: /^$/ });
});

t.test("a tool that needs approval runs after /approve, and not after /deny", async (t) => {
  const config = `{
    agents: { a: { model: "demo", tools: ["refund"] } },
    tools: { refund: { description: "Refund", input: { type: "object" }, approval: true, execute: () => "paid" } },
  }`;
  const { stdout, stderr } = await chatWith(t, config, "refund\n/deny\nrefund\n/approve\n");
  t.match(stdout.match(/^a> .*/gm), [/The tool failed/, /The tool answered: paid/]);
  t.equal(stderr.match(/refund needs approval/g).length, 2);
});

t.test("the console's link opens no other server, even after a kill", async (t) => {
  const world = await createWorld(t);
  const dev = spawnYoke(t, ["dev"], { env: { DATABASE_URL: world.db.url } });
  const link = new URL((await dev.waitFor(/Console: (\S+)\n/))[1]);
  const holder = (await serve(t, world, { tenantId: "dev" })).as(new URLSearchParams(link.hash.slice(1)).get("key"));
  t.equal((await fetch(`${link.origin}/v1/tenants/dev/me`, { headers: holder.headers })).status, 200);
  dev.child.kill("SIGKILL");
  await dev.exited;
  t.equal((await holder.get("/me")).status, 401);
});
