import t from "tap";
import { startWorker } from "../../dist/index.js";
import { until } from "../support/until.js";
import { digits, readOnly, says, startMcpServer } from "./http-server.js";
import { createScene, toolsIn, use, useAll } from "./scene.js";

const ok = readOnly(() => says("ok"));
const named = (names) => Object.fromEntries(names.map((name) => [name, readOnly(() => says(name))]));

for (const sessions of [false, true]) {
  const protocol = `in the protocol of ${sessions ? 2025 : 2026}`;

  t.test(`results keep their text, their data and their digits, ${protocol}`, async (t) => {
    const id = { type: "integer", maximum: digits("9007199254740993") };
    const tools = {
      text: readOnly(() => ({
        content: [
          { type: "text", text: "Found" },
          { type: "resource_link", name: "Order", uri: "shop://42" },
          { type: "resource", resource: { uri: "shop://note", text: "Fragile" } },
        ],
      })),
      twice: readOnly(() => ({ ...says('{ "n": 1 }'), structuredContent: { n: 1 } })),
      number: readOnly(() => ({ ...says("Paid"), structuredContent: { sum: digits("0.12345678901234567891") } }), {
        inputSchema: { type: "object", properties: { id } },
      }),
      fails: readOnly(() => ({ ...says("No such order"), isError: true })),
    };
    const mcp = await startMcpServer(t, tools, { sessions });
    const { forum, db } = await createScene(t, { url: mcp.url });
    t.equal((await use(forum, "shop__text")).output, "Found\n[Link to Order: shop://42]\n[shop://note]\nFragile");
    t.same((await use(forum, "shop__twice")).output, { n: 1 });
    t.match(await use(forum, "shop__fails"), { isError: true, output: /^No such order$/ });

    t.match(await use(forum, 'shop__number {"id":9007199254740993}'), { isError: false, output: { text: "Paid" } });
    t.match(mcp.sent("tools/call").at(-1).text, '"arguments":{"id":9007199254740993}');
    await db.one(
      `select from yoke.messages where body @? '$.parts[*].output.data ? (@.sum == 0.12345678901234567891)'`,
    );
    t.match(await use(forum, 'shop__number {"id":9007199254740994}'), { isError: true, output: /input is invalid/ });
    t.equal(mcp.sent("tools/call").length, 4, "input that breaks the schema is not sent");
  });

  t.test(`a tool that Yoke cannot use costs only itself, ${protocol}`, async (t) => {
    const taking = (a) => ({ ...ok, inputSchema: { type: "object", properties: { a } } });
    const tools = {
      good: { ...ok, outputSchema: { type: "object", required: 5 }, description: null, icons: "none" },
      untyped: { ...ok, inputSchema: {} },
      missing: { ...ok, inputSchema: null },
      list: { ...ok, inputSchema: { type: "array" } },
      pattern: taking({ type: "string", pattern: "(" }),
      reference: taking({ $ref: "other.json" }),
    };
    const mcp = await startMcpServer(t, tools, { sessions });
    const { forum, warnings } = await createScene(t, { url: mcp.url });
    t.same(await toolsIn(forum), ["shop__good", "shop__untyped"]);
    t.equal((await use(forum, "shop__good")).output, "ok");
    t.same(
      warnings().map(({ tool }) => tool),
      ["list", "missing", "pattern", "reference"],
      "and is logged once",
    );
  });
}

t.test("a file in a result reaches the model, and not the forum", async (t) => {
  const resource = { uri: "shop://invoice", mimeType: "text/csv", blob: btoa("sum\n42") };
  const content = [{ type: "resource", resource }];
  const tools = { invoice: readOnly(() => ({ content })), fails: readOnly(() => ({ content, isError: true })) };
  const { forum, model, db } = await createScene(t, { url: (await startMcpServer(t, tools)).url });
  t.match(await use(forum, "shop__invoice"), { isError: false, output: "[File shop://invoice, attached]" });
  const blob = await db.one("select id, mime_type, size_bytes::integer from yoke.blobs");
  t.match(blob, { mime_type: "text/csv", size_bytes: 6 });
  t.match(model.requests.at(-1).messages.at(-1).body.parts[1], { type: "file", blobId: blob.id });
  t.match(await use(forum, "shop__fails"), { isError: true, output: /left out/ });
  t.notMatch(JSON.stringify(await forum.messages()), blob.id);
});

t.test("an argument that goes into a header keeps its digits there", async (t) => {
  const properties = { id: { type: "integer", "x-mcp-header": "Id" } };
  const mcp = await startMcpServer(t, { find: { ...ok, inputSchema: { type: "object", properties } } });
  const { forum } = await createScene(t, { url: mcp.url });
  await use(forum, 'shop__find {"id":9007199254740993}');
  t.equal(mcp.sent("tools/call")[0].headers["mcp-param-id"], "9007199254740993");
});

t.test("the list is asked for once, and keeps its order whatever order it comes in", async (t) => {
  const names = ["c", "a", "d", "b"];
  const mcp = await startMcpServer(t, () => named(names), { pageSize: 3 });
  const agent = { tools: ["shop.d", "stay_silent", "shop.*"] };
  const { forum, world, worker, config } = await createScene(t, { url: mcp.url }, { agent });
  const order = ["stay_silent", "shop__d", "shop__a", "shop__b", "shop__c"];
  t.same(await toolsIn(forum), order);
  await use(await world.forum({ tenantId: "other" }), "shop__a");
  t.equal(mcp.sent("tools/list").length, 2, "in two pages");

  await worker.stop();
  names.reverse();
  await world.worker({ ...config, mcp: { shop: { url: mcp.url, refreshMs: 1 } } });
  t.same(await toolsIn(forum), order);
  names.push("e");
  t.same(await toolsIn(forum), [...order, "shop__e"], "a list that is too old is asked for again");
});

t.test("names are valid for providers, and each leads to its own tool", async (t) => {
  const names = ["a.b", "a/b", "a_b", "größe", "x".repeat(100), `${"x".repeat(100)}y`, "__proto__"];
  const mcp = await startMcpServer(t, () => named(names));
  const { forum } = await createScene(t, { url: mcp.url, refreshMs: 1 });
  // A server's own name for one tool is the name that Yoke made for another.
  names.push((await toolsIn(forum)).find((name) => /^shop__a_b_/.test(name)).slice("shop__".length));
  const offered = await toolsIn(forum);
  t.equal(offered.filter((name) => /^[\w-]{1,64}$/.test(name)).length, names.length);
  t.same((await useAll(forum, ...offered)).map(({ output }) => output).sort(), names.sort());
});

t.test("an agent has only the tools that it lists", async (t) => {
  const mcp = await startMcpServer(t, named(["orders.find", "wipe"]));
  const agent = { tools: ["shop.orders.find", "shop.gone"] };
  const { forum, warnings } = await createScene(t, { url: mcp.url }, { agent });
  t.match(await toolsIn(forum), { length: 1, 0: /^shop__orders_find_/ });
  t.match(await use(forum, "shop__wipe"), { isError: true, output: /^Unknown tool/ });
  t.same(mcp.sent("tools/call"), []);
  t.match(warnings(), [{ tool: "gone" }]);
});

t.test("too many tools, or too large a one, leave the agent able to answer", async (t) => {
  const many = named(Array.from({ length: 300 }, (_, index) => `tool${index}`));
  const mcp = await startMcpServer(t, { huge: { ...ok, description: "word ".repeat(100_000) }, ...many });
  const { forum, world, warnings } = await createScene(t, { url: mcp.url });
  const offered = await toolsIn(forum);
  t.equal(offered.length, 120);
  t.notOk(offered.includes("shop__huge"));
  const few = await toolsIn(await world.forum({ tenantId: "small", config: { contextTokens: 2000 } }));
  t.ok(few.length > 0 && few.length < 30, `${few.length} fit a small window`);
  t.match(warnings(), [{ agent: "agent", message: /no room/ }]);
});

t.test("a stored config can neither name a server nor gain its tools", async (t) => {
  const mcp = await startMcpServer(t, { find: ok });
  const { world, db, model, config, worker } = await createScene(t, { url: mcp.url });
  await worker.stop();
  await world.worker({ ...config, agents: { ...config.agents, plain: { model } } });
  /** Stored behind the back of any check, as an earlier release may have left it. */
  async function errorWith(stored, tenantId) {
    const forum = await world.forum({ tenantId, agents: ["plain"] });
    await db.query("update yoke.actor_instances set config = $1 where tenant_id = $2", [stored, tenantId]);
    await forum.say("shop__find");
    return (await until(async () => (await forum.turns()).find(({ error }) => error))).error;
  }
  t.match(await errorWith({ tools: ["shop.*"] }, "a"), /only the config file can give an agent "shop\.\*"/);
  t.match(await errorWith({ tools: ["shop.find"] }, "b"), /only the config file/);
  t.match(await errorWith({ tools: ["shop__find"] }, "c"), /unknown tool "shop__find"/);
  t.match(await errorWith({ mcp: { own: { url: mcp.url } } }, "d"), /unknown key mcp/);
  t.match(await use(await world.forum({ agents: ["plain"] }), "shop__find"), { output: /^Unknown tool/ });
  t.same(mcp.sent("tools/call"), []);
  t.same(await toolsIn(await world.forum({ tenantId: "e", config: { instructions: "Be brief." } })), ["shop__find"]);
});

t.test("a fault in the file is named", async (t) => {
  const url = "http://localhost/mcp";
  const own = { description: "", input: {} };
  for (const [config, message] of [
    [{ mcp: { shop: {} } }, /mcp\.shop: must have either url or command/],
    [{ mcp: { shop: { url, command: "x" } } }, /either url or command/],
    [{ mcp: { shop: { command: "x", headers: {} } } }, /headers go with url/],
    [{ mcp: { shop: { url, env: {} } } }, /go with command/],
    [{ mcp: { shop: { url: "file:///mcp" } } }, /mcp\.shop\.url: must be an http or https URL/],
    [{ mcp: { shop: { url: "http://me:secret@localhost" } } }, /put them in headers/],
    [{ mcp: { shop: { url, headers: { key: undefined } } } }, /mcp\.shop\.headers\.key/],
    [{ mcp: { shop: { url, tools: { find: { aproval: true } } } } }, /unknown key mcp\.shop\.tools\.find\.aproval/],
    [{ mcp: { a__b: { url } } }, /a server's name/],
    [{ agents: { agent: { tools: ["shop.*"] } } }, /agents\.agent\.tools: "shop\.\*" names no server/],
    [{ mcp: { shop: { url } }, tools: { shop__find: own } }, /"shop__find" starts as the tools of the MCP server/],
  ]) {
    // The file is checked before the database is needed.
    await t.rejects(startWorker({ config, env: {} }), { message });
  }
});
