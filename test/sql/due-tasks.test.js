import t from "tap";
import { createStore, nobody } from "../support/sql.js";

const { db, begin, forum, addAgent } = await createStore(t);
const due = async (connection, workerId = null) =>
  (await connection.query("select yoke_private.due_tasks($1) as due", [workerId])).rows[0].due;

t.test("a task is due when its own function says so, for the worker that asks", async (t) => {
  t.strictSame(await due(db.pool), []);
  const ada = await forum();
  await addAgent(ada.id);
  await ada.post("hello");
  t.strictSame(await due(db.pool), ["ingestion"]);

  const { connection, rollback } = await begin();
  await connection.query(`create function yoke_private.is_due_chores(p_worker_id uuid) returns boolean
    language sql return p_worker_id = '${nobody}'`);
  t.strictSame(await due(connection, nobody), ["chores", "ingestion"]);
  t.strictSame(await due(connection), ["ingestion"]);
  await rollback();
});

t.test("the poll reads only its own functions from the catalogue", async (t) => {
  const { connection, rollback } = await begin();
  const read = async () => {
    const { rows } = await connection.query(`select sum(pg_stat_get_xact_tuples_returned(id))::integer as count
      from unnest('{pg_proc, pg_proc_proname_args_nsp_index, pg_proc_oid_index}'::regclass[]) id`);
    return rows[0].count;
  };
  await due(connection);
  await read();
  const before = await read();
  await due(connection);
  const count = (await read()) - before;
  t.ok(count > 0 && count < 30, `${count} rows`);
  await rollback();
});
