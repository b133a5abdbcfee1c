import t from "tap";
import { createDatabase } from "../support/database.js";
import { serve } from "../support/server.js";
import { createWorld } from "../support/world.js";

t.setTimeout(120_000);
const world = await createWorld(t);
let tenants = 0;

/** A new tenant with these documents, each a body or `[title, body]`. */
async function shelf(byKey) {
  const tenantId = `tenant ${++tenants}`;
  const { documents } = world.yoke.tenant(tenantId);
  for (const [key, content] of Object.entries(byKey)) {
    const [title, body] = Array.isArray(content) ? content : ["", content];
    await documents.put("help", key, { title, body });
  }
  const keys = async (query, options) => (await documents.search(query, options)).map(({ key }) => key);
  /** Adds `count` passages of a text, which differ by a number. */
  const fill = (count, text) =>
    world.db.query("select from generate_series(1, $2) n, yoke.document_put($1, 'help', $3 || n, '', $3 || ' ' || n)", [
      tenantId,
      count,
      text,
    ]);
  return { tenantId, documents, keys, fill };
}

t.test("a rare word outweighs common ones, and a question's filler counts for nothing", async (t) => {
  const { keys, fill } = await shelf({ rare: "Vouchers expire.", filler: "How do I do it? What is it?" });
  await fill(12, "An order has a payment");
  const found = await keys("How do I make a payment for an order with a voucher?", { maxRows: 50 });
  t.same([found[0], found.length, found.includes("filler")], ["rare", 13, false]);
  t.same(await keys("???"), []);
});

t.test("a word is found in any of its forms and spellings", async (t) => {
  const { keys } = await shelf({ forms: "We shipped what you bought.", accents: "Cafe\u0301 STRASSE", other: "No" });
  for (const query of ["shipping", "ships", "buy"]) t.same(await keys(query), ["forms"], query);
  for (const query of ["café", "cafe", "Straße"]) t.same(await keys(query), ["accents"], query);
});

t.test("in a script without spaces, syllables that stand together beat the same ones apart", async (t) => {
  const { keys } = await shelf({ apart: "后退的人付款", together: "我们会在五天之内处理你的退款申请" });
  t.same(await keys("退款"), ["together", "apart"]);
});

t.test("a heading counts for more than the title, and that for more than the text", async (t) => {
  const rest = "Some other words that fill the passage up. ".repeat(8);
  const { keys } = await shelf({
    text: `${rest} Warranty.`,
    title: ["Warranty", rest],
    heading: `## Warranty\n${rest}`,
    none: rest,
  });
  t.same(await keys("warranty"), ["heading", "title", "text"]);
});

t.test("another tenant's or collection's text is never found, and changes no score", async (t) => {
  const own = await shelf({ a: "Refunds take five days.", b: "Delivery takes two days." });
  const ask = () => own.documents.search("refund days", { collections: ["help", "help"] });
  const before = await ask();
  await (await shelf({ a: "Refunds take five days." })).fill(100, "refund refunds");
  await own.documents.put("staff", "c", { title: "Refunds", body: "Refund nobody." });
  t.same([before.length, await ask()], [2, before]);
  t.same(await own.keys("refund"), ["c", "a"]);
  t.same(await own.keys("refund", { collections: [] }), []);
});

t.test("a word in every passage costs a bounded read, and the passage about it still comes first", async (t) => {
  const { tenantId, documents, keys } = await shelf({});
  const body = Array.from({ length: 3000 }, (_, n) => `# ${n}\nItem sold today in town`).join("\n");
  for (const key of ["p", "q"]) await documents.put("help", key, { title: "", body });
  await documents.put("help", "about", { title: "", body: "# Items\nWhat we have." });
  await documents.put("help", "rare", { title: "", body: "A zeppelin was sold." });
  t.equal((await keys("item"))[0], "about");
  t.equal((await keys("Was a zeppelin item sold?"))[0], "rare");

  const connection = await world.db.connect();
  await connection.query("begin");
  await connection.query("select from yoke.document_search($1, 'item sold today in town')", [tenantId]);
  const { rows } = await connection.query(`
    select sum(pg_stat_get_xact_tuples_returned(oid))::int as read
    from pg_class where relname ~ '^(postings|passages)'`);
  await connection.end();
  t.ok(rows[0].read > 0 && rows[0].read < 10_000, `${rows[0].read} of 24,000 postings were read`);
});

t.test("a connection that planned on empty tables reads no more once they have grown", async (t) => {
  const db = await createDatabase(t);
  for (const table of ["documents", "passages", "postings"])
    await db.query(`alter table yoke_private.${table} set (autovacuum_enabled = off)`);
  await db.query("vacuum analyze");
  const connection = await db.connect();
  const useEverything = `
    select from yoke.document_put('acme', 'help', 'own', '', E'# A\\nZeppelin\\n# B\\nOld');
    select from yoke.document_put('acme', 'help', 'own', '', E'# B\\nNew\\n# A\\nZeppelin');
    select from yoke.document_search('acme', 'zeppelin');
    select from yoke.document_list('acme', max_rows => 1) a, yoke.document_list('acme', 'help', max_rows => 1) b;
    select from yoke.document_delete('acme', 'help', 'own');`;
  const reads = `select relname, pg_stat_get_xact_tuples_returned(oid)::int as read from pg_class
    where relname ~ '^(documents|passages|postings)' order by oid`;
  await connection.query(useEverything);
  await db.query("select from generate_series(1, 500) n, yoke.document_put('acme', 'help', n::text, '', 'Some text')");
  const results = await connection.query(`${reads}; ${useEverything} ${reads}`);
  const read = results.at(-1).rows.map((row, at) => ({ ...row, read: row.read - results[0].rows[at].read }));
  t.ok(read.some(({ read }) => read > 0));
  t.same(
    read.filter(({ read }) => read > 250),
    [],
  );
});

t.test("a bad search is refused by its cause", async (t) => {
  const { keys } = await shelf({});
  await t.rejects(keys(" "), { code: "YK400", message: /query must not be blank/ });
  await t.rejects(keys("x".repeat(4001)), { code: "YK413", message: /query/ });
  await t.rejects(keys("a", { maxRows: 1001 }), { code: "YK413", message: /max_rows/ });
  await t.rejects(keys("a", { collections: [""] }), { code: "YK400", message: /collection/ });
});

t.test("documents are put, listed, searched and deleted over HTTP", async (t) => {
  const { api } = await serve(t, world);
  const named = { collection: "help", key: "guides/../a b?.md" };
  const { body: put } = await api.put("/documents", { ...named, title: "Boots", body: "They are waterproof." });
  await api.put("/documents", { collection: "blog", key: "b", title: "Boots", body: "New boots." });
  t.same((await api.get("/documents?collection=help")).body.items, [put]);
  t.match((await api.get(`/documents?cursor=${put.id}`)).body.items, { length: 1, 0: { key: "b" } });
  const { body: found } = await api.post("/documents/search", { query: "boot", collections: ["help"] });
  t.match(found.items, { length: 1, 0: { ...named, url: null, text: "They are waterproof." } });
  const remove = async () => (await api.delete(`/documents?${new URLSearchParams(named)}`)).status;
  t.same([await remove(), await remove()], [204, 404]);
});
