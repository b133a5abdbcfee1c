import pg from "pg";
import t from "tap";
import { migrate } from "../../dist/index.js";
import { createRole } from "../support/database.js";
import { namedCall, nobody, relation, sqlApi, text } from "../support/sql.js";
import { call, createWorld } from "../support/world.js";
import { addWorkInProgress, populate, startAgents } from "./access-fixture.js";
import { levels } from "./access-rules.js";

t.setTimeout(180_000);
const roles = {};
for (const name of ["owner", "stranger", "favoured", "reader", "member", "app", "heir", "appHeir", "gateway"]) {
  roles[name] = await createRole(t);
}
const world = await createWorld(t, { migrated: false });
const { db } = world;

// The owner is no superuser, and the database hands out whatever it creates.
const byDefault = `alter default privileges for role ${roles.owner.name} grant all on`;
await db.query(`
  grant create on database ${db.name} to ${roles.owner.name};
  ${byDefault} functions to ${roles.favoured.name};
  ${byDefault} tables to public, ${roles.favoured.name}, ${roles.reader.name};
  ${byDefault} sequences to public, ${roles.reader.name};
  ${byDefault} schemas to public, ${roles.favoured.name}, ${roles.reader.name};
  grant ${roles.member.name}, ${roles.reader.name} to ${roles.heir.name};
  grant ${roles.app.name} to ${roles.appHeir.name};
  alter role ${roles.gateway.name} noinherit;
  grant ${roles.member.name}, ${roles.app.name} to ${roles.gateway.name}`);
await migrate({ databaseUrl: roles.owner.urlFor(db) });

const logins = {};
for (const [name, role] of Object.entries(roles)) {
  logins[name] = new pg.Client({ connectionString: role.urlFor(db) });
  await logins[name].connect();
  t.teardown(() => logins[name].end());
}
logins.superuser = await db.connect();
const grant = (role, level) => logins.owner.query("select yoke.access_grant($1, $2)", [role.name, level]);
await grant(roles.member, "member");
await grant(roles.app, "app");

const worker = await startAgents(world);
const acme = await populate(world, "acme");
const rival = await populate(world, "rival");
await worker.stop();
await addWorkInProgress(world, acme);

const actingAs = ({ stint }) => ({ tenant_id: stint.tenant_id, actor_id: stint.actor_id });
const ada = actingAs(acme.ada);

/** Runs `work` as a caller and rolls it back. Gives its result, or `{ code, message }`. */
async function attempt({ login, role, settings = {} }, work) {
  const connection = logins[login];
  const assignments = Object.entries(settings).map(([name, value]) => `set local yoke.${name} = '${value}';`);
  await connection.query(`begin; ${assignments.join("")} ${role ? `set local role ${roles[role].name}` : ""}`);
  try {
    return await work(connection);
  } catch (error) {
    if (!error.code) throw error;
    return { code: error.code, message: error.message };
  } finally {
    await connection.query("rollback");
  }
}

const objects = await db.query(`
  select proname as name, coalesce(proargnames[1 : pronargs - pronargdefaults], '{}') as required, proargnames[1 : pronargs] as args
  from pg_proc where pronamespace = 'yoke'::regnamespace
  union all
  select relname, null, null from pg_class where relnamespace = 'yoke'::regnamespace and relkind not in ('i', 'I', 'c')
  order by 1`);

function argumentsOf({ name, required, args }) {
  const shared = [...required, ...(args?.includes("tenant_id") ? ["tenant_id"] : [])];
  return { ...Object.fromEntries(shared.map((arg) => [arg, acme.samples[arg] ?? null])), ...acme.samples[name] };
}

function use(caller, object, overrides) {
  const [source, values] = object.required
    ? namedCall(object.name, { ...argumentsOf(object), ...overrides })
    : [`yoke.${object.name}`];
  return attempt(caller, async (connection) => (await connection.query(`select * from ${source}`, values)).rows);
}

const members = [
  { login: "member" },
  { login: "heir" },
  { login: "gateway", role: "member" },
  { login: "superuser", role: "member" },
];
const callers = {
  none: [{ login: "stranger" }, { login: "favoured" }, { login: "reader" }, { login: "gateway" }],
  member: members.map((caller) => ({ ...caller, settings: ada })),
  app: [{ login: "app" }, { login: "appHeir" }, { login: "gateway", role: "app" }],
  owner: [{ login: "owner" }],
};
const ranks = Object.keys(callers);
const label = ({ login, role, settings }) => `${login}${role ? ` as ${role}` : ""} ${JSON.stringify(settings ?? {})}`;

/** Settings under which a member must get nothing. */
const outsiders = [
  {},
  { tenant_id: "acme" },
  { actor_id: ada.actor_id },
  { tenant_id: "", actor_id: "" },
  { tenant_id: "acme", actor_id: "not a uuid" },
  { tenant_id: "acme", actor_id: nobody },
  { tenant_id: "acme", actor_id: nobody, level: "app" },
  { tenant_id: "rival", actor_id: ada.actor_id },
  { tenant_id: "acme", actor_id: rival.ada.stint.actor_id },
];

async function checkLevels(object, level, expect) {
  for (const [rank, group] of Object.entries(callers)) {
    const isAllowed = ranks.indexOf(rank) >= ranks.indexOf(level);
    for (const caller of group) {
      const got = await use(caller, object);
      // A conflict with the sample's state comes after access has been decided.
      expect(isAllowed ? !got.code || got.code === "YK409" : got.code === "42501", label(caller), got);
    }
  }
}

async function checkOtherTenant(object, expect) {
  if (!Object.keys(argumentsOf(object)).some((arg) => /^(?!tenant_id)(.*_)?id$/.test(arg))) return;
  const got = await use({ login: "owner" }, object, { tenant_id: "rival" });
  expect(got.code === "YK404" || got.length === 0, "acme's ids, named by another tenant", got);
}

async function checkOtherMembers(object, expect) {
  const isRefused = (got) => got.length === 0 || (object.required && ["YK403", "YK404"].includes(got.code));
  for (const settings of outsiders) {
    for (const caller of [...members, { login: "app", settings: { level: "member" } }]) {
      const acting = { ...caller, settings: { ...settings, ...caller.settings } };
      const got = await use(acting, object);
      expect(isRefused(got), label(acting), got);
    }
  }
  const namesNothing = (object.required ?? []).every((arg) => arg === "tenant_id");
  for (const other of [acme.eve, rival.ada]) {
    const acting = { login: "member", settings: actingAs(other) };
    const { tenant_id } = acting.settings;
    const isOwn = (row) => row.tenant_id === tenant_id && !JSON.stringify(row).includes(acme.ada.id);
    for (const overrides of [{}, { tenant_id }]) {
      const got = await use(acting, object, overrides);
      expect(isRefused(got) || (namesNothing && got.every?.(isOwn)), label(acting), got);
    }
  }
}

t.test("every public object obeys its level, for every caller and across tenants", { timeout: 120_000 }, async (t) => {
  t.same(objects.map(({ name }) => name).sort(), Object.keys(levels).sort(), "access-rules.js lists the catalogue");
  for (const object of objects.filter(({ name }) => name in levels)) {
    const level = levels[object.name];
    const faults = [];
    const expect = (isRight, what, got) => isRight || faults.push(`${what}: ${JSON.stringify(got).slice(0, 200)}`);
    await checkLevels(object, level, expect);
    if (object.required) await checkOtherTenant(object, expect);
    if (level === "member") await checkOtherMembers(object, expect);
    t.same(faults.slice(0, 3), [], `${object.name} (${level})`);
  }
});

t.test("no level writes to a table, or reaches the internals", async (t) => {
  const others = Object.entries(roles).flatMap(([name, role]) => (name === "owner" ? [] : role.name));
  const held = await db.query(
    `select distinct object from unnest($1::text[]) role, lateral (
       select c.oid::regclass::text from pg_class c
       where c.relnamespace::regnamespace::text like 'yoke%' and case
         when c.relkind = 'S' then has_sequence_privilege(role, c.oid, 'usage, select, update')
         when c.relkind in ('r', 'p', 'v', 'm') then has_table_privilege(role, c.oid, 'insert, update, delete, truncate, trigger')
           or (c.relnamespace <> 'yoke'::regnamespace and has_table_privilege(role, c.oid, 'select'))
       end
       union all
       select n.nspname from pg_namespace n where n.nspname like 'yoke%' and (
         has_schema_privilege(role, n.oid, 'create') or (n.nspname <> 'yoke' and has_schema_privilege(role, n.oid, 'usage'))
       )
     ) o (object)`,
    [others],
  );
  t.same(held, []);
});

t.test("every definer function pins its search_path", async (t) => {
  const loose = await db.query(
    `select oid::regproc from pg_proc where pronamespace::regnamespace::text like 'yoke%' and prosecdef
       and not coalesce('search_path=pg_catalog, pg_temp' = any (proconfig), false)`,
  );
  t.same(loose, []);
});

const asAda = (work) =>
  attempt({ login: "member", settings: ada }, (connection) => work(sqlApi(connection), connection));

t.test("a member reads exactly the conversations in which it is active", async (t) => {
  const column = (table, name) =>
    asAda(async (_, connection) =>
      (await connection.query(`select ${name} from yoke.${table} order by id`)).rows.map((row) => row[name]),
    );
  const forum = acme.ada.id;
  t.same(await column("conversations", "id"), [forum]);
  t.same(await column("messages", "conversation_id"), [forum, forum]);
  t.same(await column("participants", "conversation_id"), [forum, forum]);
  t.same(await column("branches", "id"), [acme.branch.id]);
  t.same(await column("message_relations", "target_message_id"), [acme.first.id]);
  t.same(await column("actors", "id"), [ada.actor_id, acme.agent.stint.actor_id]);
  t.same(await column("blobs", "id"), [acme.blob.id]);
  t.same(await column("citations", "conversation_id"), [forum]);
  const afterLeaving = await asAda(async (api, connection) => {
    await api.as(acme.ada.stint).leave();
    return (await connection.query("select from yoke.messages")).rowCount;
  });
  t.equal(afterLeaving, 0);
});

t.test("a member acts only as itself, and forges nothing", async (t) => {
  const post = (body, args) => (api) => api.as(acme.ada.stint).post(body, args);
  const monologue = acme.agent.stint.metadata.monologueId;
  const refusals = [
    [post("x", { author_participant_id: null }), /as anyone but itself/],
    [post("x", { author_participant_id: acme.agent.stint.id }), /as anyone but itself/],
    [post("x", { type: "system" }), /type system/],
    ...["Conversation", "Message", "Actor"].map((kind) => [
      post(text("x", { [`source${kind}Id`]: "1" })),
      /meta.source/,
    ]),
    [post({ parts: [call("refund")] }), /tool or reasoning/],
    [post({ parts: [{ type: "tool_result", toolCallId: "1", output: 1 }] }), /tool or reasoning/],
    [post({ parts: [{ type: "reasoning", text: "x" }] }), /tool or reasoning/],
    [post("x", { relations: relation("mirror", acme.secret.first) }), /mirror only what it can see/],
    [post("x", { conversation_id: monologue, author_participant_id: null }), /not an active participant/],
    [(api) => api.as(acme.ada.stint).list({ conversation_id: monologue }), /not an active participant/],
    [(api) => api.as(acme.eve.stint).list(), /only as itself/],
    [(api) => api.as(acme.eve.stint).branch(acme.secret.first), /not an active participant/],
    [(api) => api.as(acme.agent.stint).leave(), /only its own stint/],
  ];
  for (const [work, message] of refusals) t.match(await asAda(work), { code: "YK403", message });
  t.match(await asAda(post({ parts: [{ type: "file", blobId: acme.secret.blob.id }] })), { code: "YK404" });
  t.match(await asAda(post("x", { relations: relation("mirror", acme.first) })), { seq: 3 });
});

t.test("app is not confined by settings that a pooled connection still holds", async (t) => {
  const caller = { login: "app", settings: actingAs(rival.ada) };
  const posted = await attempt(caller, (c) => sqlApi(c).as(acme.ada.stint).post("x", { type: "system" }));
  t.equal(posted.type, "system");
  const tenants = await attempt(caller, (c) => c.query("select distinct tenant_id from yoke.messages order by 1"));
  t.same(tenants.rows, [{ tenant_id: "acme" }, { tenant_id: "rival" }]);
});

t.test("app can point a foreign key at Yoke's tables, and a member cannot", async (t) => {
  const refer = (connection) =>
    connection.query(
      "create table public.tickets (forum uuid, tenant text, foreign key (forum, tenant) references yoke.conversations)",
    );
  await db.query("grant create on schema public to public");
  t.match(await attempt({ login: "app" }, refer), { command: "CREATE" });
  t.match(await attempt({ login: "member" }, refer), { code: "42501" });
});

t.test("a level can be replaced and revoked, and lasts through a migration", async (t) => {
  const canRead = async (table) => !(await use({ login: "stranger" }, { name: table })).code;
  await grant(roles.stranger, "app");
  await logins.owner.query(`
    create view yoke.added as select 1; call yoke_private.allow('app', 'yoke.added');
    create view yoke.unruled as select 1; select yoke_private.access_sync()`);
  t.same([await canRead("turns"), await canRead("added"), await canRead("unruled")], [true, true, false]);
  await grant(roles.stranger, "member");
  t.same([await canRead("turns"), await canRead("messages")], [false, true]);
  await logins.owner.query("select yoke.access_revoke($1)", [roles.stranger.name]);
  t.equal(await canRead("messages"), false);

  await t.rejects(grant(roles.stranger, "owner"), { code: "YK400", message: /app or member, not 'owner'/ });
  await t.rejects(grant({ name: "public" }, "app"), { code: "YK404", message: /does not exist/ });
  await t.rejects(grant(roles.owner, "member"), { code: "YK400", message: /owns Yoke/ });
});
