import { createDatabase } from "./database.js";
import { until } from "./until.js";
import { text } from "./world.js";

export { text };
export const relation = (relationType, { id }) => [{ relationType, targetMessageId: id }];
export const nobody = "00000000-0000-4000-8000-000000000000";

/** `yoke.name(a => $1, …)` and its values. Objects and arrays are sent as JSON. */
export function namedCall(name, args) {
  const given = Object.entries(args).filter(([, value]) => value !== undefined);
  return [
    `yoke.${name}(${given.map(([key], index) => `"${key}" => $${index + 1}`).join(", ")})`,
    given.map(([, value]) => (value && typeof value === "object" ? JSON.stringify(value) : value)),
  ];
}

/** Yoke's functions as a user of plain SQL calls them, on one connection or pool and for one tenant. */
export function sqlApi(connection, tenant_id = "acme") {
  async function many(name, args) {
    const [call, values] = namedCall(name, { tenant_id, ...args });
    return (await connection.query(`select * from ${call}`, values)).rows;
  }
  const one = async (name, args) => (await many(name, args))[0];

  /** The calls that concern one stint. */
  const as = (stint) => ({
    stint,
    post: (body, args) =>
      one("conversation_post_message", {
        conversation_id: stint.conversation_id,
        author_participant_id: stint.id,
        body: typeof body === "string" ? text(body) : body,
        ...args,
      }),
    list: (args) =>
      many("conversation_list_messages", {
        conversation_id: stint.conversation_id,
        viewer_actor_id: stint.actor_id,
        ...args,
      }),
    branch: ({ id }) =>
      one("conversation_create_branch", { conversation_id: stint.conversation_id, forked_from_message_id: id }),
    leave: () => one("conversation_leave_participant", { participant_id: stint.id }),
  });

  const add = async (conversation_id, actor_id, args) =>
    as(await one("conversation_add_participant", { conversation_id, actor_id, ...args }));
  const join = async (id, name) =>
    add(id, (await one("conversation_create_actor", { key: name, metadata: { name } })).id);

  return {
    ...{ many, one, as, add, join },
    addAgent: async (id, name = "agent") => add(id, (await one("agent_create", { name })).id),
    blob: (storage_key, args) =>
      one("blob_register", { mime_type: "image/png", size_bytes: 1, sha256: "a".repeat(64), storage_key, ...args }),
    /** A new forum, with the calls of its one participant, Ada. */
    async forum() {
      const { id } = await one("conversation_create");
      return { id, ...(await join(id, "Ada")) };
    },
  };
}

export async function createStore(t) {
  const db = await createDatabase(t);

  /** A connection with an open transaction, for scripting one side of a race. */
  async function begin(isolation = "read committed") {
    const connection = await db.connect();
    await connection.query(`begin isolation level ${isolation}; select 1`);
    const isBlocked = async () =>
      (await db.one("select pg_blocking_pids($1) <> '{}' as blocked", [connection.processID])).blocked;
    const end = (how) => async () => {
      await connection.query(how);
      await connection.end();
    };
    return {
      ...sqlApi(connection),
      connection,
      blocked: () => until(isBlocked),
      commit: end("commit"),
      rollback: end("rollback"),
    };
  }

  return { db, begin, ...sqlApi(db.pool) };
}

/** Every table that Yoke installs. */
export async function allTables(db) {
  const rows = await db.query(
    `select c.oid::regclass::text as name, exists (select from pg_attribute where attrelid = c.oid and attname = 'tenant_id') as "hasTenant"
     from pg_class c where c.relkind in ('r', 'p') and c.relnamespace::regnamespace::text like 'yoke%' order by 1`,
  );
  return rows;
}

/** The rows, as text and by table, that hold a string anywhere. Tables without one are left out. */
export async function rowsHolding(db, needle) {
  const found = {};
  for (const { name } of await allTables(db)) {
    const rows = await db.query(`select r::text from ${name} r where strpos(r::text, $1) > 0 order by 1`, [needle]);
    if (rows.length > 0) found[name] = rows.map(({ r }) => r);
  }
  return found;
}
