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

t.test("the linter refuses every import that points the wrong way, and no other", async (t) => {
  const mayImport = {
    core: [],
    db: [],
    agents: [],
    models: [],
    blobs: [],
    client: ["db"],
    testing: ["db"],
    actors: ["db", "client", "agents"],
    bridges: ["db", "client"],
    capabilities: ["db", "client", "agents", "actors"],
    tasks: ["agents", "actors", "capabilities", "bridges"],
    worker: ["tasks", "db", "models", "blobs"],
    http: ["db", "client", "bridges"],
  };
  const imports = [
    ["src/actors/ingestion.ts", "./egress.js", false],
    ["src/actors/turn/step.ts", "../ingestion.js", false],
    ["src/cli/main.ts", "../index.js", true],
    ["console/pages/core.ts", "../../src/core/body.js", true],
    ["console/pages/client.ts", "../../src/client/client.js", false],
    ["examples/app/package.ts", "yoke-pg", true],
    ["examples/app/source.ts", "../../src/index.js", false],
  ];
  for (const [from, allowed] of Object.entries(mayImport)) {
    imports.push([`src/${from}/exports.ts`, "../index.js", false], [`src/${from}/package.ts`, "yoke-pg", false]);
    for (const to of [...Object.keys(mayImport), "cli"].filter((to) => to !== from)) {
      const isAllowed = to === "core" || allowed.includes(to);
      imports.push([`src/${from}/${to}.ts`, `../${to}/file.js`, isAllowed]);
      imports.push([`src/${from}/nested/${to}.ts`, `../../${to}/nested/file.js`, isAllowed]);
    }
  }
  const cwd = createFolder(t, Object.fromEntries(imports.map(([file, target]) => [file, `import "${target}";\n`])));
  cpSync(join(checkout, "biome.json"), join(cwd, "biome.json"));
  symlinkSync(join(checkout, "node_modules"), join(cwd, "node_modules"));
  const flags = [
    "--vcs-enabled=false",
    "--reporter=github",
    "--max-diagnostics=none",
    "--only=style/noRestrictedImports",
  ];
  const { stdout } = node("node_modules/@biomejs/biome/bin/biome", ["lint", ...flags, "src", "console", "examples"], {
    cwd,
  });
  const refused = imports.filter(([, , isAllowed]) => !isAllowed).map(([file]) => file);
  t.same(stdout.match(/(src|console|examples)\/[\w/]+\.ts/g)?.sort(), refused.sort());
});
