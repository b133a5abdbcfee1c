import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import t from "tap";
import { checkout } from "../support/cli.js";
import { manual, readPage } from "./markdown.js";

function resolves(page, link) {
  const [file, anchor] = decodeURI(link).split("#");
  const target = file ? join(dirname(page), file) : page;
  return existsSync(join(checkout, target)) && (!anchor || readPage(target).anchors.includes(anchor));
}

t.test("every relative link leads to a file, and to a heading in it", async (t) => {
  for (const page of [...manual, "CHANGELOG.md", "examples/README.md", "examples/support/README.md"]) {
    const broken = readPage(page).links.filter((link) => !URL.canParse(link) && !resolves(page, link));
    t.same(broken, [], page);
  }
});

t.test("the README links to every page", async (t) => {
  const { links } = readPage("README.md");
  t.same(
    manual.filter((page) => !links.includes(page)),
    ["README.md"],
  );
});
