import { spawnSync } from "node:child_process";
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { checkout, createFolder } from "../support/cli.js";
import { serverUrl } from "../support/database.js";

const node = (script, args, options) =>
  spawnSync(process.execPath, [join(checkout, script), ...args], { encoding: "utf8", ...options });

t.test("the closing count includes failed, crashed and empty test files", async (t) => {
  const tap = `import t from "${import.meta.resolve("tap")}";`;
  const cwd = createFolder(t, {
    "package.json": '{ "type": "module" }',
    "mixed.test.js": `${tap}
      t.test("two assertions", async (t) => { t.pass(); t.pass(); });
      t.test("skipped", { skip: "no program" }, async () => {});
      t.test("group", async (t) => {
        await t.test("passes", async (t) => t.pass());
        await t.test("fails", async (t) => t.fail());
      });`,
    "crashes.test.js": "process.kill(process.pid, 'SIGKILL');",
    "empty.test.js": "",
  });
  const env = { ...process.env, CI: "", YOKE_TEST_INSTALL: "false", YOKE_TEST_DATABASE_URL: await serverUrl() };
  const { status, stdout } = node("scripts/test.js", ["."], { cwd, env });
  t.equal(stdout.trimEnd().split("\n").at(-1), "2 passed, 3 failed");
  t.match(stdout, "skipped mixed.test.js: skipped: no program");
  t.equal(status, 1);
});

t.test("a dependency that excludes Node 20 is refused", async (t) => {
  const packages = {
    "": { engines: { node: ">=20.19" } },
    "node_modules/fine": { version: "1.0.0", engines: { node: "^20 || >=22" } },
    "node_modules/modern": { version: "2.0.0", engines: { node: ">=22" } },
  };
  const cwd = createFolder(t, { "package-lock.json": JSON.stringify({ packages }) });
  const { status, stderr } = node("scripts/check-engines.js", [], { cwd });
  t.match(stderr, /^node_modules\/modern 2\.0\.0 needs Node\.js >=22.*\n$/);
  t.equal(status, 1);
});

t.test("the linter refuses an import that points the wrong way", async (t) => {
  const cwd = createFolder(t, {
    "src/db/wrong.ts": 'import "../client/index.js";\n',
    "src/bridges/slack/wrong.ts": 'import "../../worker/start.js";\n',
    "src/client/right.ts": 'import "../db/pool.js";\n',
  });
  cpSync(join(checkout, "biome.json"), join(cwd, "biome.json"));
  symlinkSync(join(checkout, "node_modules"), join(cwd, "node_modules"));
  const args = ["lint", "--vcs-enabled=false", "--reporter=github", "--only=style/noRestrictedImports", "src"];
  const { stdout } = node("node_modules/@biomejs/biome/bin/biome", args, { cwd });
  t.same(stdout.match(/src\/.*?\.ts/g)?.sort(), ["src/bridges/slack/wrong.ts", "src/db/wrong.ts"]);
});
