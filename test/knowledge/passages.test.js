import fc from "fast-check";
import t from "tap";
import { createStore, rowsHolding } from "../support/sql.js";

t.setTimeout(120_000);
const store = await createStore(t);
const { db } = store;

const put = (key, body, args, api = store) =>
  api.one("document_put", { collection: "help", key, title: "Title", body, ...args });
const passagesOf = (key) => db.query("select * from yoke.passages where key = $1 order by ordinal", [key]);
const split = async (body) =>
  (await db.query("select * from yoke_private.text_passages($1)", [body])).map((p) => [
    p.headings.join(">"),
    p.passage,
  ]);
const versions = (key) =>
  db.query(
    `select d.xmin::text as document, p.id, p.xmin::text from yoke_private.documents d
     join yoke_private.passages p on p.document_id = d.id where d.key = $1 order by p.ordinal`,
    [key],
  );
const paragraph = (n, words) => `Paragraph ${n} ${"says something more ".repeat(words / 3)}and ends.`;

t.test("passages follow headings, whatever the line ends", async (t) => {
  const lines = [
    ...["Before any heading.", "# Returns #", "## Shoes", "Within 30 days.", "  ", "Unworn.", "### Kids", "60 days."],
    ...["## Closed on Sundays", "", "Setting up", "----------", "```sh", "# a comment", "", "make", "```", "#hashtag"],
  ];
  for (const end of ["\n", "\r\n", "\r"]) {
    t.same(await split(`\ufeff${lines.join(end)}`), [
      ["", "Before any heading."],
      ["Returns>Shoes", "Within 30 days.\n\nUnworn."],
      ["Returns>Shoes>Kids", "60 days."],
      ["Returns>Closed on Sundays", "Closed on Sundays"],
      ["Returns>Setting up", "```sh\n# a comment\n\nmake\n```\n#hashtag"],
    ]);
  }
});

t.test("a long paragraph is cut after a sentence, and a lead-in stays with its list", async (t) => {
  const pieces = await split("This is a sentence of some length. ".repeat(100));
  t.same(new Set(pieces.map(([, text]) => text.slice(-7))), new Set(["length."]));
  t.match((await split("这是一个句子。".repeat(100)))[0][1], /。$/);
  t.equal((await split(`${paragraph(1, 90)} Do this:\n\n- one\n- two`)).length, 1);
  t.equal((await split(`${paragraph(1, 90)}\n\n${paragraph(2, 90)}`)).length, 2);
});

t.test("no text is lost or reordered, and no passage is over 1,500 bytes", async (t) => {
  const piece = fc.constantFrom(
    ...["\n", "\n\n", "\r\n", " ", "\n```\n", "\n~~~\n", "word", "End. ", "é", "😀", "\t", "\n---\n\n"],
    ...["字".repeat(700), "x".repeat(1600), "a b ".repeat(200), `\n# ${"long ".repeat(50)}\n`],
  );
  const solid = (text) => text.replace(/[\s-]/g, "");
  const holds = async (pieces) => {
    // No line here is a heading, and a repeated rule keeps a short one from being underlined.
    const body = pieces.join("").replaceAll("\n---", "\n\n---");
    const texts = (await split(body)).map(([, text]) => text);
    return solid(texts.join("")) === solid(body) && texts.every((text) => Buffer.byteLength(text) <= 1500);
  };
  await t.resolves(fc.assert(fc.asyncProperty(fc.array(piece, { maxLength: 30 }), holds), { seed: 1, numRuns: 150 }));
});

t.test("putting the same text again writes nothing, and a new url keeps the passages", async (t) => {
  const first = await put("same", "# A\nOne.\n# B\nTwo.");
  const before = await versions("same");
  t.same(await put("same", "# A\nOne.\n# B\nTwo."), first);
  t.same(await versions("same"), before);
  t.match(await put("same", "# A\nOne.\n# B\nTwo.", { url: "/a" }), { id: first.id, url: "/a" });
  t.match(
    await versions("same"),
    before.map(({ id, xmin }) => ({ id, xmin })),
  );
});

t.test("an edit of one paragraph keeps the rows of the others, also in a text without headings", async (t) => {
  for (const words of [90, 12]) {
    const paragraphs = Array.from({ length: 120 }, (_, n) => paragraph(n, words));
    await put("edited", paragraphs.join("\n\n"));
    const before = await passagesOf("edited");
    await put("edited", paragraphs.with(3, `${paragraph(3, 45)} Zeppelins too.`).join("\n\n"));
    const after = await passagesOf("edited");
    const fresh = after.filter(({ id }) => !before.some((old) => old.id === id));
    t.ok(before.length > 12 && fresh.length <= (words === 90 ? 1 : 3), `${fresh.length} of ${after.length} are new`);
    t.same(
      after.map(({ ordinal }) => ordinal),
      after.map((_, at) => at + 1),
    );
    t.match(await store.many("document_search", { query: "zeppelin" }), { length: 1, 0: { id: fresh[0].id } });
  }
});

t.test("the app's trigger may pass nulls, and its rollback takes the document back", async (t) => {
  await put("bare", null, { title: "Opening hours" });
  t.match(await passagesOf("bare"), [{ text: "Opening hours" }]);
  await put("bare", null, { title: null });
  t.same(await passagesOf("bare"), []);
  const tx = await store.begin();
  await put("undone", "Text", {}, tx);
  await tx.rollback();
  t.same(await passagesOf("undone"), []);
});

t.test("puts of one document take turns, and those of others with the same words do not wait", async (t) => {
  const [first, second] = [await store.begin(), await store.begin()];
  await put("raced", "Shared words, first.", { collection: "new" }, first);
  await put("beside", "Shared words, first.", { collection: "new" }, second);
  const waiting = put("raced", "Shared words, second.", { collection: "new" }, second);
  await second.blocked();
  await first.commit();
  await waiting;
  await second.commit();
  t.match(await passagesOf("raced"), { length: 1, 0: { text: "Shared words, second." } });
});

t.test("input past a limit is refused, and leaves the document as it was", async (t) => {
  await put("kept", "Old text");
  for (const [args, code, message] of [
    [{ body: "x".repeat(2 ** 20 + 1) }, "YK413", /body is 1048577 bytes/],
    [{ body: "# a\nb\n".repeat(5001) }, "YK413", /the limit is 5000/],
    [{ title: "x".repeat(1001) }, "YK413", /title/],
    [{ url: "x".repeat(2049) }, "YK413", /url/],
    [{ collection: "" }, "YK400", /collection must not be empty/],
  ]) {
    await t.rejects(put("kept", "New text", args), { code, message });
  }
  t.match(await passagesOf("kept"), [{ text: "Old text" }]);
});

t.test("deleting a document or its tenant leaves nothing of it, in the index either", async (t) => {
  const postings = async () => (await db.one("select count(*)::int from yoke_private.postings")).count;
  const before = await postings();
  await put("gone", "# Secretive\nVanishing words.");
  await put("gone", "# Secretive\nVanishing words, changed.");
  await put("gone", "Vanishing words.", { tenant_id: "leaving" });
  t.same(await store.one("document_delete", { collection: "help", key: "gone" }), { document_delete: true });
  t.same(await store.one("document_delete", { collection: "help", key: "gone" }), { document_delete: false });
  t.match(await passagesOf("gone"), { length: 1, 0: { tenant_id: "leaving" } });
  await store.one("tenant_delete", { tenant_id: "leaving" });
  t.same([await rowsHolding(db, "Vanishing"), await postings()], [{}, before]);
});
