// What each table declares about erasure, deletion and export, and that those follow the declarations.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { checkout } from "../support/cli.js";
import { allTables, createStore } from "../support/sql.js";
import { createWorld } from "../support/world.js";
import { addWorkInProgress, populate, startAgents, transientTables } from "./access-fixture.js";

t.setTimeout(120_000);
const { db, begin } = await createStore(t);

/** A transaction that is rolled back when the test ends. */
async function scratch(t) {
  const tx = await begin();
  t.teardown(() => tx.rollback());
  const column = async (sql, params) =>
    (await tx.connection.query({ text: sql, values: params, rowMode: "array" })).rows.flat();
  const declare = (table, { erase = "keep", forum = "keep", tenant = "by_tenant_id", rows = "none", position = 500 }) =>
    column("call yoke_private.declare_table($1, $2, $3, $4, $5, $6)", [table, erase, forum, tenant, rows, position]);
  return { ...tx, column, declare };
}

/** What is missing from the declarations, or cannot be true. */
const faults = `
  select table_name || ' must call yoke_private.declare_table' from yoke_private.undeclared_tables()
  union all
  select r.table_name || case
    when to_regclass(r.table_name) is null then ' is declared, but does not exist'
    when r.on_tenant_delete = 'keep' and exists (
      select from pg_attribute a where a.attrelid = to_regclass(r.table_name) and a.attname = 'tenant_id'
    ) then ' has a tenant_id, but outlasts its tenant'
    when r.on_tenant_delete = 'with_forums' and r.on_forum_delete = 'keep' then ' outlasts the forums that it goes with'
    when r.on_forum_delete = 'cascade' and not exists (
      select from pg_constraint k join yoke_private.table_rules parent on to_regclass(parent.table_name) = k.confrelid
      where k.conrelid = to_regclass(r.table_name) and k.confdeltype = 'c' and parent.on_tenant_delete = 'with_forums'
        and (r.on_tenant_delete <> 'with_forums' or not exists (
          select from pg_attribute a where a.attrelid = k.conrelid and a.attnum = any (k.conkey) and not a.attnotnull
        ))
    ) then ' has no foreign key that takes its rows along'
  end
  from yoke_private.table_rules r`;
const faultsIn = async (tx) => (await tx.column(faults)).filter(Boolean);

t.test("every table declares how it is erased, deleted and exported", async (t) => {
  t.same(await faultsIn(await scratch(t)), []);
});

t.test("that check notices a table with no declaration, or with one that cannot be true", async (t) => {
  const tx = await scratch(t);
  const notes = "yoke_private.notes";
  await tx.column(`create table ${notes} (tenant_id text)`);
  t.same(await faultsIn(tx), [`${notes} must call yoke_private.declare_table`]);
  for (const [rules, fault] of [
    [{ tenant: "keep" }, "has a tenant_id, but outlasts its tenant"],
    [{ tenant: "with_forums" }, "outlasts the forums that it goes with"],
    [{ forum: "cascade" }, "has no foreign key that takes its rows along"],
  ]) {
    await tx.declare(notes, rules);
    t.same(await faultsIn(tx), [`${notes} ${fault}`]);
  }
  await tx.declare(notes, { erase: `delete from ${notes}` });
  t.same(await faultsIn(tx), []);
  await tx.column(`drop table ${notes}`);
  t.same(await faultsIn(tx), [`${notes} is declared, but does not exist`]);
  await tx.column("call yoke_private.undeclare_table($1)", [notes]);
  t.same(await faultsIn(tx), []);
  t.same(await tx.column("select to_regproc('yoke_private.on_erase_notes')"), [null]);
});

t.test("a misspelt rule is refused when it is declared", async (t) => {
  for (const [rules, code] of [
    [{ erase: "cascade" }, "23514"],
    [{ tenant: "by_tenant" }, "23514"],
    [{ forum: "custom" }, "23502"],
    [{ forum: "delete form yoke.actors" }, "42601"],
    [{ rows: "all_rows" }, "42703"],
    [{ rows: null }, "P0001"],
  ]) {
    await t.test(JSON.stringify(rules), async (t) => {
      await t.rejects((await scratch(t)).declare("yoke.actors", rules), { code });
    });
  }
});

t.test("the migrations hold the declarations of sql/, which can be included again", async (t) => {
  const tx = await scratch(t);
  const declared = () => tx.column("select to_jsonb(r) from yoke_private.table_rules r order by table_name");
  const migrated = await declared();
  await tx.column("delete from yoke_private.table_rules");
  const files = readdirSync(join(checkout, "sql"), { recursive: true }).filter((f) => f.endsWith("table_rules.sql"));
  for (const file of [...files, ...files]) await tx.connection.query(readFileSync(join(checkout, "sql", file), "utf8"));
  t.same(await declared(), migrated);
});

t.test("a new table takes part through its declaration alone", async (t) => {
  const tx = await scratch(t);
  await tx.column("create table yoke_private.notes (tenant_id text, forum_id uuid, message_id uuid, text text)");
  await tx.declare("yoke_private.notes", {
    erase: "update yoke_private.notes n set text = 'erased' where n.message_id = any (scope.message_ids)",
    forum: "delete from yoke_private.notes n where n.forum_id = any (scope.forum_ids)",
    rows: "t.tenant_id = $1 and t.forum_id is null",
  });
  const forum = await tx.forum();
  const message = await forum.post("hello");
  await tx.column(
    "insert into yoke_private.notes values ('acme', $1, $2, 'a'), ('acme', null, null, 'b'), ('rival', null, null, 'c')",
    [forum.id, message.id],
  );
  const left = () => tx.column("select text from yoke_private.notes order by 1");
  t.same(await tx.column("select data ->> 'text' from yoke_private.tenant_rows('acme') where table_name ~ 'notes'"), [
    "b",
  ]);
  await tx.one("conversation_erase_message", { message_id: message.id });
  t.same(await left(), ["b", "c", "erased"]);
  await tx.one("conversation_delete", { conversation_id: forum.id });
  t.same(await left(), ["b", "c"]);
  await tx.one("tenant_delete");
  t.same(await left(), ["c"]);
});

t.test("tables take their turn by position, so one can go before the actors and another after", async (t) => {
  const tx = await scratch(t);
  await tx.forum();
  await tx.column("create temporary table seen (name text, actors bigint)");
  for (const [name, position] of Object.entries({ a_late: 850, z_early: 500 })) {
    await tx.column(`create table yoke_private.${name} (tenant_id text)`);
    const tenant = `insert into seen select '${name}', count(*) from yoke.actors a where a.tenant_id = scope.tenant_id`;
    await tx.declare(`yoke_private.${name}`, { tenant, position });
  }
  await tx.one("tenant_delete");
  t.same(await tx.column("select name || ' ' || actors from seen order by 1"), ["a_late 0", "z_early 1"]);
});

t.test("a schema that has lost its declarations refuses to delete", async (t) => {
  const tx = await scratch(t);
  const { id } = await tx.forum();
  await tx.column("delete from yoke_private.table_rules");
  await t.rejects(tx.one("conversation_delete", { conversation_id: id }), { message: /table_rules is empty/ });
});

t.test("an export holds all of a tenant's rows but its drafts, and none of another's", async (t) => {
  const world = await createWorld(t);
  const worker = await startAgents(world);
  const tenants = [await populate(world, "moving"), await populate(world, "staying")];
  await worker.stop();
  for (const tenant of tenants) await addWorkInProgress(world, tenant);
  for (const tenantId of ["moving", "staying"]) await world.yoke.stream.subscribe(`of ${tenantId}`, { tenantId });
  await world.db.query("select yoke_private.subscribe('operator', 'events', null, 'moving', null, false)");

  const rows = await world.db.query("select * from yoke_private.tenant_rows('moving') order by data");
  for (const { name, hasTenant } of await allTables(world.db)) {
    const got = rows.filter(({ table_name }) => table_name === name).map(({ data }) => data);
    if (name === "yoke_private.subscriptions") {
      t.ok(got.some(({ name }) => name === "of moving"));
      t.ok(got.every(({ only_tenant_id, kind }) => only_tenant_id === "moving" && kind === "pull"));
    } else if (hasTenant && !transientTables.includes(name)) {
      const own = await world.db.query(`select to_jsonb(t.*) from ${name} t where tenant_id = 'moving' order by 1`);
      t.ok(own.length > 0, `${name} has rows`);
      t.strictSame(
        got,
        own.map(({ to_jsonb }) => to_jsonb),
        name,
      );
    } else t.same(got, [], name);
  }
  t.same(await db.query("select from yoke_private.tenant_rows('unknown')"), []);
  await t.rejects(db.query("select from yoke_private.tenant_rows('')"), { code: "YK400" });
});
