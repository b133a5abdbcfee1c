// Runs the manual's code blocks. The script pages/NAME.js sets up what the page NAME.md takes for granted, runs each
// block and checks its effect, or says why it cannot be run.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import t from "tap";
import { manual, readPage } from "./markdown.js";
import { openPage } from "./page.js";
import { createProject } from "./project.js";

const project = createProject(t);
const nameOf = (path) => basename(path, ".md").toLowerCase();
// node test/docs/examples.test.js [NAME…]
const chosen = process.argv.slice(2);

await t.test("the examples work", { jobs: 3 }, async (t) => {
  for (const path of manual.filter((path) => chosen.length === 0 || chosen.includes(nameOf(path)))) {
    const { blocks } = readPage(path);
    if (blocks.length === 0) continue;
    t.test(path, async (t) => {
      const url = new URL(`pages/${nameOf(path)}.js`, import.meta.url);
      const script = existsSync(url) ? await import(url) : {};
      const page = await openPage(t, blocks, project, script.roleCount);
      await script.default?.(t, page);
      t.same(page.unused(), [], `test/docs/pages/${nameOf(path)}.js runs each code block, or says why not`);
    });
  }
});

t.test("the TypeScript examples pass the strict type checker", { skip: chosen.length > 0 }, async (t) => {
  t.equal(await project.typeErrors(), "");
});
