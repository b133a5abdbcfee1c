import { execFile } from "node:child_process";
import { cpSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { checkout, createFolder } from "../../support/cli.js";

/** Adds the page's capability to a copy of the checkout, as the page says, and runs the page's test there. */
export default async function (t, { code, noneRun }) {
  noneRun("mermaid", "is a diagram");
  const cwd = createFolder(t, {
    "src/capabilities/signature/index.ts": code("satisfies Capability"),
    "signature.test.js": `import t from "tap";
      import { createScenario } from "./test/support/scenario.js";
      ${code("createScenario(")}`,
  });
  for (const path of ["src", "test/support", "scripts/generators", "package.json", "tsconfig.json"]) {
    cpSync(join(checkout, path), join(cwd, path), { recursive: true });
  }
  for (const path of ["node_modules", "migrations"]) symlinkSync(join(checkout, path), join(cwd, path));
  const { path, generate } = await import(join(cwd, "scripts/generators/capabilities.js"));
  writeFileSync(join(cwd, path), generate());

  const node = (...args) => promisify(execFile)(process.execPath, args, { cwd });
  await node("node_modules/typescript/bin/tsc");
  t.match((await node("signature.test.js")).stdout, /^ok 1 .*pass: 1/ms);
}
