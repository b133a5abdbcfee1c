import t from "tap";
import { storeUnchecked } from "../support/stored-config.js";
import { until } from "../support/until.js";
import { createScene } from "./scene.js";

t.setTimeout(120_000);
const handler = (name) =>
  `create function ${name}(input jsonb, context jsonb) returns text language sql security definer return '${name}';`;
const { world, db, model, finish } = await createScene(t, {
  sql: handler("acme_price") + handler("rival_price"),
  tools: { in_file: { execute: () => "the file's" } },
});
const { tools } = world.yoke;
let agents = 0;
const forumWith = (tenantId, ...names) =>
  world.forum({ tenantId, agents: [`stored ${agents++}`], config: { model: "demo", tools: names } });
const listing = (tenantId, ...names) => world.forum({ tenantId, config: { tools: names } });
const owners = async (name) =>
  (await db.query("select tenant_id from yoke.tools where name = $1 order by 1", [name])).map((row) => row.tenant_id);

t.test(
  "two tenants' tools of one name each run their own function, and are described by their own words",
  async (t) => {
    for (const tenantId of ["acme", "rival"])
      await tools.define("price", { description: `Of ${tenantId}`, handler: `${tenantId}_price`, tenantId });
    for (const tenantId of ["acme", "rival"]) {
      t.equal(await finish(await listing(tenantId, "price"), "price"), `result: ${tenantId}_price`);
      t.match(model.requests.at(-1).tools, [{ name: "price", description: `Of ${tenantId}` }]);
    }
  },
);

t.test("another tenant's agent cannot list the tool, and goes on once it has its own", async (t) => {
  await t.rejects(listing("third", "price"), { code: "YK400", message: /unknown tool "price"/ });
  const forum = await world.forum({ tenantId: "third" });
  await storeUnchecked(db, "third", "agent", { tools: ["price"] });
  await forum.say("price");
  const parked = "select from yoke_private.declined_turns where tenant_id = 'third' and unknown_since is not null";
  await until(() => db.one(parked));
  t.match((await forum.turns())[0], { status: "queued", error: /unknown tool "price"/ });
  await tools.define("price", { description: "Of third", handler: "acme_price", tenantId: "third" });
  await forum.turnWith("done");
  t.equal(await finish(forum), "result: acme_price");
});

t.test("defining and dropping reach one tenant's tool alone", async (t) => {
  for (const tenantId of ["a", "b", "b"]) await tools.define("stock", { description: "Counts", tenantId });
  await tools.drop("stock");
  t.same(await owners("stock"), ["a", "b"]);
  await tools.drop("stock", { tenantId: "a" });
  t.same(await owners("stock"), ["b"]);
  await tools.define("shared", { description: "For all" });
  await tools.drop("shared", { tenantId: "b" });
  t.same(await owners("shared"), [null]);
});

t.test("a tenant's deletion takes its tools, and its export has no others", async (t) => {
  for (const tenantId of ["going", "staying"]) await tools.define("own", { description: "Own", tenantId });
  const exported = "select data ->> 'name' as name from yoke_private.tenant_rows('going') where table_name ~ 'tools'";
  t.same(await db.query(exported), [{ name: "own" }]);
  await world.yoke.tenant("going").delete();
  t.same([await owners("own"), await owners("shared")], [["staying"], [null]]);
});

const orders = [
  [null, "acme"],
  ["acme", null],
];

t.test("a tenant's tool and a global one cannot share a name, whichever comes first", async (t) => {
  for (const [first, second] of orders) {
    await tools.define("taken", { description: "First", tenantId: first });
    await t.rejects(tools.define("taken", { description: "Second", tenantId: second }), {
      code: "YK409",
      message: first ? /taken by a tool of tenant 'acme'/ : /taken by a global tool/,
    });
    t.same(await owners("taken"), [first]);
    await tools.drop("taken", { tenantId: first });
  }
});

t.test("nor can they when they race, at any isolation level", async (t) => {
  const [early, late] = [await db.connect(), await db.connect()];
  const define = (connection, tenantId) =>
    connection.query("select yoke.tool_define('raced', 'Raced', tenant_id => $1)", [tenantId]);
  for (const [level, code] of Object.entries({ "read committed": "YK409", "repeatable read": "40001" })) {
    for (const [first, second] of orders) {
      await early.query("begin");
      await define(early, first);
      await late.query(`begin isolation level ${level}`);
      const refused = t.rejects(define(late, second), { code });
      await until(() => db.one("select where pg_blocking_pids($1) <> '{}'", [late.processID]));
      await early.query("commit");
      await refused;
      await late.query("commit");
      t.same(await owners("raced"), [first]);
      await tools.drop("raced", { tenantId: first });
    }
  }
});

t.test("a tenant's tool with the name of one in the file, or of a built-in one, fails the turn", async (t) => {
  for (const name of ["in_file", "stay_silent"]) {
    await tools.define(name, { description: "A clash", handler: "acme_price", tenantId: "clash" });
    const forum = await forumWith("clash", name);
    await forum.say("Hello");
    t.match((await forum.turnWith("failed")).error, `"${name}", which names both a tenant's tool and a global one`);
  }
  t.equal(await finish(await listing("acme", "in_file"), "in_file"), "result: the file's");
});

t.test("a claim for one tenant takes only its calls, and one for all says whose each is", async (t) => {
  for (const tenantId of ["acme", "rival", "third"]) {
    await tools.define("ship", { description: "Ships", tenantId });
    await finish(await listing(tenantId, "ship"), "ship");
  }
  const tenantsOf = (calls) => calls.map(({ tenantId }) => tenantId);
  t.same(tenantsOf(await world.yoke.tenant("rival").tools.claim(["ship"], { maxRows: 5 })), ["rival"]);
  t.same(tenantsOf(await tools.claim(["ship"], { maxRows: 5 })), ["acme", "third"]);
});

t.test("a wrong tenant, label or approver is refused by name", async (t) => {
  for (const [fields, message] of [
    [{ tenantId: "" }, /tenant_id must not be empty/],
    ...[" ", "two\nlines", "x".repeat(201)].map((label) => [{ label }, /label must be one line/]),
    [{ approver: "anyone" }, /approver must be app or requester/],
  ]) {
    await t.rejects(tools.define("wrong", { description: "Wrong", ...fields }), { code: "YK400", message });
    if ("tenantId" in fields) continue;
    const wrong = { description: "Wrong", input: { type: "object" }, ...fields };
    await t.rejects(world.worker({ tools: { wrong } }), { message: new RegExp(`wrong.${Object.keys(fields)}`) });
  }
});
