import t from "tap";
import { createStore, nobody, relation, sqlApi, text } from "../support/sql.js";

t.setTimeout(180_000);
const store = await createStore(t);
const { db } = store;
const column = async (sql, params) => (await db.query(sql, params)).map((row) => Object.values(row)[0]);

t.test("the contract's functions have exactly these arguments and results", async (t) => {
  const contract = {
    conversation_create_actor: "tenant_id, metadata = '{}', key = NULL: actors",
    conversation_create: "tenant_id, metadata = '{}', key = NULL: conversations",
    conversation_add_participant: "tenant_id, conversation_id, actor_id, metadata = '{}': participants",
    conversation_leave_participant: "tenant_id, participant_id: participants",
    conversation_post_message:
      "tenant_id, conversation_id, author_participant_id, body, type = 'message', relations = '[]', branch_id = NULL: messages",
    conversation_create_branch: "tenant_id, conversation_id, forked_from_message_id: branches",
    conversation_list_messages:
      "tenant_id, conversation_id, viewer_actor_id, branch_id = NULL, after_seq = NULL, before_seq = NULL, max_rows = 100: messages",
    conversation_list_participants: "tenant_id, conversation_id, include_left = false: participants",
    agent_create: "tenant_id, name, config = NULL: actors",
  };
  for (const [name, expected] of Object.entries(contract)) {
    const { args, result } = await db.one(
      "select pg_get_function_arguments($1::regproc) as args, pg_get_function_result($1::regproc) as result",
      [`yoke.${name}`],
    );
    const untyped = args.replace(/(::| )(text|jsonb|uuid|bigint|integer|boolean)\b/g, "").replaceAll("DEFAULT", "=");
    t.equal(`${untyped}: ${result.replace("SETOF yoke.", "")}`, expected);
  }
});

t.test("every key of a table with tenant data includes tenant_id", async (t) => {
  const without = await column(`
    select k.name from (
      select indexrelid::regclass::text, indrelid, indkey::smallint[] from pg_index where indisunique
      union all
      select conname, conrelid, conkey from pg_constraint where contype = 'f'
    ) k (name, owner, columns)
    join pg_class c on c.oid = k.owner join pg_attribute a on a.attrelid = c.oid and a.attname = 'tenant_id'
    where c.relnamespace::regnamespace::text in ('yoke', 'yoke_private') and a.attnum <> all (k.columns)`);
  t.same(without, []);
});

t.test("a lookup by id alone uses an index", async (t) => {
  const tables = await column(`
    select c.oid::regclass::text from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attname = 'id'
    where c.relnamespace = 'yoke'::regnamespace and c.relkind = 'r'`);
  t.ok(tables.length >= 9);
  for (const table of tables) {
    const leading = await column(
      "select pg_get_indexdef(indexrelid, 1, true) from pg_index where indrelid = $1::regclass and indpred is null",
      [table],
    );
    t.ok(leading.includes("id"), table);
  }
});

t.test("no function that writes while an app runs keeps a plan that was made for empty tables", async (t) => {
  const setsUp = /^(access|hook|key|limit|stream)_|^(tool_define|tool_drop|blob_announce_storage)$/;
  const unpinned = await column(`select proname from pg_proc
    where pronamespace = 'yoke'::regnamespace and provolatile = 'v' and 'enable_seqscan=off' <> all (proconfig)`);
  t.same(
    unpinned.filter((name) => !setsUp.test(name)),
    [],
  );
});

t.test("every public function, table and view has a comment", async (t) => {
  const without = await column(`
    select proname from pg_proc where pronamespace = 'yoke'::regnamespace and obj_description(oid, 'pg_proc') is null
    union all
    select relname from pg_class
    where relnamespace = 'yoke'::regnamespace and relkind in ('r', 'v') and obj_description(oid, 'pg_class') is null`);
  t.same(without, []);
});

t.test(
  "a connection that planned on empty tables reads no more once they have grown",
  { timeout: 120_000 },
  async (t) => {
    const tables = await column(
      "select oid::regclass::text from pg_class where relkind = 'r' and relnamespace::regnamespace::text like 'yoke%'",
    );
    // Autovacuum would replace the plans, and so hide the fault.
    await db.query(tables.map((table) => `alter table ${table} set (autovacuum_enabled = off)`).join(";"));
    await db.query("vacuum analyze");
    const connection = await db.connect();
    const api = sqlApi(connection);

    async function useEverything(key) {
      await api.one("conversation_create", { key });
      const ada = await api.join((await api.one("conversation_create", { key })).id, key);
      await api.join(ada.stint.conversation_id, key);
      const conversation_id = ada.stint.conversation_id;
      await api.one("agent_create", { name: key });
      await api.one("agent_create", { name: key, config: {} });
      const agent = await api.addAgent(conversation_id, key);
      await api.blob(key, { uploader_actor_id: ada.stint.actor_id });
      const body = { parts: [{ type: "file", blobId: (await api.blob(key)).id }], meta: { clientMsgId: "1" } };
      const first = await ada.post(body);
      await ada.post(body);
      const { id: branch_id } = await ada.branch(first);
      await ada.post("edit", { type: "edit", relations: relation("edit", first), branch_id });
      await ada.list({ branch_id });
      await ada.list({ branch_id, after_seq: 0 });
      await api.many("conversation_list_participants", { conversation_id });
      await api.one("conversation_erase_message", { message_id: first.id });
      await ada.leave();
      await agent.leave();
    }
    async function rowsRead(key) {
      const read = async () =>
        (
          await connection.query(`
        select relname, pg_stat_get_xact_tuples_returned(oid)::integer as rows from pg_class
        where relnamespace::regnamespace::text like 'yoke%' and relkind in ('r', 'i') and relname !~ '^outbox' order by oid`)
        ).rows;
      await connection.query("begin");
      const before = await read();
      await useEverything(key);
      const after = await read();
      await connection.query("commit");
      return after.map(({ relname, rows }, index) => ({ relname, rows: rows - before[index].rows }));
    }

    for (let round = 0; round < 8; round++) await useEverything(`early ${round}`);
    await db.query(
      `select from generate_series(1, 500) n,
       yoke.conversation_create('acme', key => n::text) c,
       yoke.agent_create('acme', n::text) a,
       yoke.conversation_create_actor('acme', key => n::text) u,
       yoke.conversation_add_participant('acme', c.id, a.id) p,
       yoke.blob_register('acme', 'a/b', 1, repeat('a', 64), n::text) b,
       yoke.conversation_post_message('acme', c.id, p.id, jsonb_set($1, '{parts,0,blobId}', to_jsonb(b.id))) m,
       yoke.conversation_create_branch('acme', c.id, m.id) f,
       yoke.conversation_post_message('acme', c.id, p.id, $2, branch_id => f.id,
         relations => jsonb_build_array(jsonb_build_object('relationType', 'reply', 'targetMessageId', m.id))) r`,
      [{ parts: [{ type: "file", blobId: nobody }], meta: { clientMsgId: "1" } }, text("x")],
    );
    const read = await rowsRead("late");
    t.ok(
      read.some(({ rows }) => rows > 0),
      "reads are counted",
    );
    t.same(
      read.filter(({ rows }) => rows > 250),
      [],
    );
  },
);
