// Costs that must not grow with what is stored. They are counted in pages read, which no load on the machine changes.
import { randomBytes } from "node:crypto";
import t from "tap";
import { call, createWorld, latch, text } from "../support/world.js";

/** The pages that a statement reads, once its plans are cached. */
async function pagesRead(db, statement, values) {
  const connection = await db.connect();
  const explain = () => connection.query(`explain (analyze, buffers, format json) ${statement}`, values);
  await explain();
  const [{ Plan }] = (await explain()).rows[0]["QUERY PLAN"];
  await connection.end();
  return Plan["Shared Hit Blocks"] + Plan["Shared Read Blocks"];
}

/** Gives the only agent 20,000 ended turns, each with a call that is done. */
const addHistory = (db, messageId) =>
  db.query(
    `with turns as (
       insert into yoke_private.ended_turns (id, tenant_id, join_id, status, fence, steps, created_at)
       select yoke_private.new_id(), tenant_id, id, 'done', 1, 1, now() from yoke_private.joins, generate_series(1, 20000)
       returning *
     )
     insert into yoke_private.tool_calls (tenant_id, join_id, turn_id, message_id, tool_call_id, name, kind, repeatable, timeout, status)
     select tenant_id, join_id, id, $1, 'c', 'post', 'external', false, '1 minute', 'done' from turns`,
    [messageId],
  );

t.test("a forum with 20,000 ended turns, and a queue of 10,000 external calls", async (t) => {
  const { db, forum: openForum } = await createWorld(t);
  const forum = await openForum();
  await addHistory(db, (await forum.say("hello")).id);
  await db.query(
    `insert into yoke_private.tool_calls (tenant_id, join_id, turn_id, message_id, tool_call_id, name, kind, repeatable, timeout, status, due_at)
     select tenant_id, join_id, turn_id, message_id, 'c', ('{post,pack}'::text[])[1 + row_number() over () % 2], kind, false, timeout,
       'ready', now() + '1 hour'
     from yoke_private.tool_calls limit 10000`,
  );
  const reads = {
    "the latest turns": "yoke.turns order by id desc limit 10",
    "its running turns": `yoke.turn_list('acme', '${forum.id}', 'running')`,
    "its approvals": `yoke.tool_list_approvals('acme', '${forum.id}')`,
    "claims of a call": "yoke.tool_claim('{post,pack}')",
  };
  for (const when of ["before", "after"]) {
    for (const [name, source] of Object.entries(reads)) {
      const pages = await pagesRead(db, `select * from ${source}`);
      t.ok(pages < 100, `${name} take ${pages} pages ${when} the tables are analysed`);
    }
    await db.query("analyze");
  }

  await t.test("a claim takes the oldest calls of any of its tools, past those that another holds", async (t) => {
    const queue = await db.query("select id from yoke.tool_calls where status = 'ready' order by id limit 8");
    const claim = "select id from yoke.tool_claim('{pack,post,pack}', $1)";
    const other = await db.connect();
    await other.query("begin");
    t.strictSame((await other.query(claim, [5])).rows, queue.slice(0, 5));
    t.strictSame(await db.query(claim, [3]), queue.slice(5));
    await other.end();
  });
});

t.test("a post does not read other tenants' subscriptions", async (t) => {
  const { db, yoke, forum: openForum } = await createWorld(t);
  const forum = await openForum({ agents: [] });
  await yoke.stream.subscribe("own", { tenantId: "acme" });
  const post = () =>
    pagesRead(db, "select from yoke.conversation_post_message('acme', $1, null, $2)", [forum.id, text("hi")]);
  const alone = await post();
  await db.query(
    `insert into yoke_private.subscriptions (name, kind, only_tenant_id, include_monologues)
     select n, 'pull', n, false from generate_series(1, 10000) n`,
  );
  const amongMany = await post();
  t.ok(amongMany < alone + 20, `${alone} pages alone, and ${amongMany} among 10,000`);
  t.equal((await yoke.stream.pull("own")).length, 4);
});

t.test("a step is read once for all its calls' inputs", async (t) => {
  const world = await createWorld(t);
  const [started, finish] = [latch(), latch()];
  const inputs = Array.from({ length: 100 }, () => ({ noise: randomBytes(500).toString("hex") }));
  const given = [];
  const execute = (input) => {
    if (given.push(input) === inputs.length) started.resolve();
    return finish;
  };
  const model = async () => ({ parts: inputs.map((input, index) => call("hold", input, `c${index}`)) });
  const tools = { hold: { description: "Waits", input: { type: "object" }, execute } };
  await world.worker({ agents: { agent: { model, tools: ["hold"] } }, tools });
  const forum = await world.forum();
  await forum.say("go");
  await started;

  t.strictSame(given, inputs);
  const pages = await pagesRead(world.db, "select yoke_private.calls_running($1)", [(await forum.turns())[0].id]);
  t.ok(pages < 300, `${pages} pages for a step of about 15`);
});
