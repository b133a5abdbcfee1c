import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import t from "tap";
import { docx, heic, paragraph } from "../files/samples.js";
import { createScene, model } from "../files/scene.js";
import { checkout, createFolder, runYoke, spawnYoke } from "../support/cli.js";
import { createDatabase } from "../support/database.js";

const run = promisify(execFile);
const manifest = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
const project = createFolder(t, { "package.json": '{ "type": "module" }' });
const installed = join(project, "node_modules/yoke-pg");
const command = join(installed, manifest.bin.yoke);

// Unpacks what `npm pack` makes beside links to its declared dependencies, so that no registry is needed.
t.before(async () => {
  // npm 10 runs `prepare` despite --ignore-scripts, and would rebuild dist/ under the other tests.
  const source = createFolder(t, { "package.json": JSON.stringify({ ...manifest, scripts: {} }) });
  for (const path of manifest.files.filter((path) => !path.startsWith("!"))) {
    cpSync(join(checkout, path), join(source, path), { recursive: true });
  }
  const { stdout } = await run("npm", ["pack", "--offline", "--silent", "--no-update-notifier"], { cwd: source });
  mkdirSync(installed, { recursive: true });
  await run("tar", ["-xzf", join(source, stdout.trim()), "-C", installed, "--strip-components=1"]);
  for (const name of Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies })) {
    const link = join(project, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(checkout, "node_modules", name), link);
  }
});

t.test("the packed command writes a config and gets a reply", async (t) => {
  t.equal((await runYoke(t, ["init"], { command, cwd: project })).code, 0);
  const result = await runYoke(t, ["dev"], { command, cwd: project, input: "hello\n" });
  t.match(result, { code: 0, stdout: /^assistant> You said: "hello"/ });
});

t.test("the packed worker converts a Word document and a HEIC photo", async (t) => {
  const { env, world, show } = await createScene(t, { agent: null });
  const cwd = createFolder(t, { "yoke.config.mjs": `export default { agents: { agent: { model: "${model}" } } };` });
  spawnYoke(t, ["worker", "--config", "yoke.config.mjs"], {
    command,
    cwd,
    env: { ...env, DATABASE_URL: world.db.url },
  });
  t.equal((await show(docx(paragraph("Dear Ada")))).reads, "Dear Ada");
  t.match((await show(heic)).files, [{ type: "image/jpeg" }]);
});

t.test("its types accept that config and refuse a wrong call", async (t) => {
  writeFileSync(
    join(project, "app.ts"),
    `import { createClient } from "yoke-pg";
    import { scriptedModel } from "yoke-pg/testing";
    scriptedModel(["hello"]);
    createClient({ databaseUrl: 5432 });`,
  );
  const args = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "app.ts", "yoke.config.ts"];
  const { stdout } = await run(join(checkout, "node_modules/.bin/tsc"), args, { cwd: project }).catch((error) => error);
  t.same(stdout.match(/^\S+\(\d+/gm), ["app.ts(4"]);
});

t.test("importing it loads no AWS, Slack or model SDK, and no optional package", async (t) => {
  const script = `import { Session } from "node:inspector";
    const session = new Session();
    session.connect();
    session.on("Debugger.scriptParsed", ({ params }) => console.log(params.url));
    await import("yoke-pg");
    await import("yoke-pg/testing");
    session.post("Debugger.enable");`;
  const { stdout } = await run(process.execPath, ["--input-type=module", "-e", script], { cwd: project });
  const loaded = [...new Set(stdout.match(/(?<=node_modules\/)(@[^/]+\/)?[^/]+/g))];
  t.ok(loaded.includes("pg"), "the list of what was loaded is real");
  t.same(
    loaded.filter((name) => /^(@aws-sdk|@smithy|@slack|@ai-sdk|ai$|graphile-worker$)/.test(name)),
    [],
  );
  t.same(
    loaded.filter((name) => name in manifest.optionalDependencies),
    [],
  );
});

t.test("the example in its page on testing passes", async (t) => {
  const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(installed, "docs/testing.md"), "utf8"));
  const env = { DATABASE_URL: (await createDatabase(t, { migrated: false })).url };
  await t.resolves(run(process.execPath, ["--input-type=module", "-e", example], { cwd: project, env }));
});
