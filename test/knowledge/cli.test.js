import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { docx, paragraph, pdf, pptx, xlsx } from "../files/samples.js";
import { createFolder, runYoke } from "../support/cli.js";
import { createDatabase } from "../support/database.js";

t.setTimeout(180_000);
const db = await createDatabase(t);
const put = (t, folder, ...flags) =>
  runYoke(t, ["documents", "put", folder, "--tenant", t.name, "--collection", "help", ...flags], {
    env: { DATABASE_URL: db.url },
  });
const stored = async (t) =>
  (await db.query(`select * from yoke.passages where tenant_id = $1 order by key collate "C", ordinal`, [t.name])).map(
    ({ key, title, headings, text }) => [key, title, headings.join(">"), text],
  );

t.test("each kind of file is stored with its title and headings", async (t) => {
  const heading = '<w:p><w:pPr><w:pStyle w:val="Heading2"/></w:pPr><w:r><w:t>Leave</w:t></w:r></w:p>';
  const folder = createFolder(t, {
    "a/front matter.md": '\ufeff---\r\ntitle: "Returns: shoes"\r\ndraft: false\r\n---\r\n## When\r\nSoon.\r\n',
    "b.markdown": "# Crème\n\nFresh.",
    "c.HTML": `<html><head><title>Fish &amp; chips</title><style>p {}</style></head><body><nav>Home</nav>
      <main><h1>Menu</h1><script>x()</script><p>Cod<h2>Make <br>it</h2><pre># fry\nit</pre></main><p>Cookies`,
    "c2.htm": "<body><header>Site</header><article><header><h1>Tea</h1></header>Hot</article><footer>Legal",
    "c3.md": "---\nNote: a rule\nand prose.\n\n---",
    "d.txt": Buffer.from("\ufeffGrüße", "utf16le"),
    "e.docx": docx(heading + paragraph("25 days")),
    "f.pdf": pdf(["First", "Second"]),
    "g.pptx": pptx([{ body: paragraph("Hello", "a") }]),
    "h.xlsx": xlsx({ Prices: ["<c><v>5</v></c>"] }),
    ".git/ignored.md": "No",
    "~$e.docx": "No",
  });
  t.match(await put(t, folder, "--base-url", "https://example.com/help/"), { code: 0, stdout: "help: 10 added\n" });
  t.same(await stored(t), [
    ["a/front matter.md", "Returns: shoes", "When", "Soon."],
    ["b.markdown", "Crème", "Crème", "Fresh."],
    ["c.HTML", "Fish & chips", "Menu", "Cod"],
    ["c.HTML", "Fish & chips", "Menu>Make it", "~~~~\n# fry\nit\n~~~~"],
    ["c2.htm", "Tea", "Tea", "Hot"],
    ["c3.md", "c3", "", "---\nNote: a rule\nand prose.\n\n---"],
    ["d.txt", "d", "", "Grüße"],
    ["e.docx", "e", "Leave", "25 days"],
    ["f.pdf", "f", "Page 1", "First"],
    ["f.pdf", "f", "Page 2", "Second"],
    ["g.pptx", "g", "Slide 1", "Hello"],
    ["h.xlsx", "h", 'Sheet "Prices"', "5"],
  ]);
  t.equal(
    (await db.one("select url from yoke.documents where key ^@ 'a/'")).url,
    "https://example.com/help/a/front%20matter.md",
  );
});

t.test("a file that cannot be read is named with its cause, and the rest are stored", async (t) => {
  const folder = createFolder(t, {
    "a.pdf": pdf(["Secret"], { isLocked: true }),
    "b.pdf": pdf([""]),
    "c.docx": docx(paragraph("word ".repeat(220_000))),
    "d.md": "word ".repeat(220_000),
    "e.md": " \n",
    "f\x1b[31m.png": "picture",
    "z.md": "Fine",
  });
  symlinkSync(join(folder, "nowhere"), join(folder, "g.md"));
  const { code, stdout, stderr } = await put(t, folder);
  t.same([code, stdout], [1, "help: 1 added, 1 skipped, 6 failed\n"]);
  t.match(stderr.split("\n"), [
    "[1/8] failed a.pdf: it is locked with a password",
    "[2/8] failed b.pdf: it has only pictures",
    "[3/8] failed c.docx: it has over 1 MB of text",
    "[4/8] failed d.md: body is 1100000 bytes long; the limit is 1048576",
    "[5/8] failed e.md: it has no text",
    "[6/8] skipped f.png: it is not a Markdown",
    "[7/8] failed g.md: ENOENT",
    "[8/8] added z.md",
  ]);
});

t.test("a guess at an encoding is told to the user, and is no part of the document", async (t) => {
  const body = "Die Gebühr für größere Pakete beträgt fünf Euro. Schöne Grüße aus München!";
  const { stderr } = await put(t, createFolder(t, { "a.txt": Buffer.from(body, "latin1") }));
  t.match(stderr, /added a.txt: Its encoding is not stated/);
  t.same(await stored(t), [["a.txt", "a", "", body]]);
});

t.test("a second run changes only what changed, and --prune deletes only what is gone", async (t) => {
  const folder = createFolder(t, { "a.md": "A", "b.md": "B", "c.md": "C", "d.md": "D" });
  await put(t, folder);
  writeFileSync(join(folder, "b.md"), "New");
  writeFileSync(join(folder, "c.md"), "");
  rmSync(join(folder, "d.md"));
  t.match(await put(t, createFolder(t), "--prune"), { code: 1, stderr: /^error: .* has no Markdown/ });
  t.equal((await put(t, folder, "--prune")).stdout, "help: 1 updated, 1 unchanged, 1 deleted, 1 failed\n");
  t.same(
    (await stored(t)).map((row) => row.at(-1)),
    ["A", "New", "C"],
  );
});
