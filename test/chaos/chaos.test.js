import t from "tap";
import { checks } from "./audit.js";
import { runChaos, sizes } from "./chaos.js";
import { report } from "./report.js";

const firstPost = "(select message_id from chaos.posts where forum = 1 and number = 1)";
const answers = "source_message_id is not null and not in_monologue";
const say = (words, condition) =>
  `update yoke.messages set body = yoke_private.text_body('${words}') where ${condition}`;
const repeat = (table) => `insert into chaos.${table} table chaos.${table}`;
const reverse = (table) => `update chaos.${table} set position = -position`;
const postAgain = "select yoke.conversation_post_message(tenant_id, id, null, yoke_private.text_body('late')) from";

/** For each check, damage that it has to notice. */
const damage = {
  "an acknowledged post is missing": `delete from yoke.messages where id = ${firstPost}`,
  "a post was not copied to the monologue": `delete from yoke.messages where source_message_id = ${firstPost}`,
  "a post has no answer": say("Hello", answers),
  "a post has no tool call": "delete from yoke_private.tool_calls",
  "a turn did not end well": "update yoke_private.ended_turns set status = 'failed'",
  "a sub-agent did not do its task": "delete from yoke_private.tool_calls where name <> 'ask_helper'",
  "a sub-agent's answer is not its call's result": `update yoke.messages
    set body = jsonb_set(body, '{parts,0,output}', '"Answered 1/1"') where body #>> '{parts,0,type}' = 'tool_result'`,
  "a child has no call of its own": `update yoke.conversations set metadata = (
    select c.metadata from yoke.child_conversations join yoke.conversations c using (id) limit 1
  )`,
  "a transfer made no hand-over": "delete from yoke_private.handoffs",
  "a hand-over has no call of its own": "update yoke_private.handoffs set call_id = gen_random_uuid()",
  "a forum has not exactly one agent": "update yoke.participants set left_at = now()",
  "a held reply was decided twice": repeat("decisions"),
  "a bridge got something private": "update chaos.slack set text = 'a private card'",
  "a reviewed agent had a draft": "insert into chaos.drafts values ('Answered')",
  "a discarded reply was sent": "update chaos.decisions set is_discard = true, text = 'Answered 1/1'",
  "a held call began before its release": "update yoke_private.reviews set decided_at = now()",
  "a call has no result": "delete from yoke.messages where body #>> '{parts,0,type}' = 'tool_result'",
  "a call is not in the ledger": "delete from chaos.ledger",
  "a tool that had to run did not": "delete from chaos.effects",
  "the subscriber missed an event": "delete from chaos.pulled where seq = 1",
  "the webhook missed an event": "delete from chaos.webhooks where data -> 'seq' = '2'",
  "a reply is not in Slack": "delete from chaos.slack where position = 0",
  "a post was stored twice": say("Hello", "source_message_id is null"),
  "a post was copied twice": `drop index yoke.messages_copies;
    update yoke.messages set source_message_id = ${firstPost} where gate = 'answer'`,
  "a post was answered twice": say("Answered 1/1", answers),
  "a post has two tool calls": `insert into yoke_private.tool_calls
    select (jsonb_populate_record(c, jsonb_build_object('id', gen_random_uuid()))).* from yoke_private.tool_calls c`,
  "a call has two results": `update yoke.messages m set body = jsonb_set(body, '{parts,0,toolCallId}', to_jsonb(c.tool_call_id))
    from yoke_private.tool_calls c where c.turn_id = m.turn_id`,
  "the ledger has an entry too many": repeat("ledger"),
  "a tool that is not idempotent ran twice": repeat("effects"),
  "a tool ran under another key": "insert into chaos.effects values (gen_random_uuid())",
  "the subscriber got an event twice": repeat("pulled"),
  "the webhook got an event under two ids":
    "insert into chaos.webhooks select position, 'other', event_id from chaos.webhooks",
  "a reply is in Slack twice": repeat("slack"),
  "seq has a gap": `delete from yoke.messages where id = ${firstPost}`,
  "created_at falls": `update yoke.messages set created_at = now() where id = ${firstPost}`,
  "copies changed places": `update yoke.messages set seq = 1000000 where id = ${firstPost}`,
  "answers changed places": `update yoke.messages set seq = -seq where ${answers}`,
  "the subscriber's events changed places": reverse("pulled"),
  "the webhook's events changed places": reverse("webhooks"),
  "Slack's replies changed places": reverse("slack"),
  "a forum shows something private": say("private thoughts", answers),
  "a message is in the wrong forum or tenant": say("2/1 book", `source_message_id = ${firstPost}`),
  "a post that was rolled back left a trace": say("rolled back", `id = ${firstPost}`),
  "a log line holds message text": "insert into chaos.logs values ('1/1 book')",
  "the webhook got an event that is not its own": "update chaos.webhooks set event_id = gen_random_uuid()",
  "work is left in the backlog": `${postAgain} chaos.forums`,
  "a turn has not ended": "select yoke_private.turns_start(array(select monologue_id from yoke_private.joins), null)",
  "input has no turn": "update yoke.messages set turn_id = null",
  "a process ended or never came back": "insert into chaos.exits values ('exit code 1')",
  "the agent acted on a post that the database does not hold": `insert into chaos.lost_events select ${firstPost}`,
  "the hostile tenant holds another's words": `select yoke.conversation_post_message('hostile', id, null,
    yoke_private.text_body('Answered 1/1')) from yoke.conversation_create('hostile')`,
  "the server answered 500": "insert into chaos.statuses values (500, 1)",
  "a takeover took longer than the manual promises": "update chaos.faults set recovery_ms = promised_ms + 1",
  "a turn took over two minutes": "update yoke_private.ended_turns set finished_at = created_at + interval '121 s'",
};

t.setTimeout(400_000);
const result = await runChaos(t, { seed: 1, size: sizes.short });

t.test("a short run under faults loses, repeats, reorders, leaks and strands nothing", async (t) => {
  t.comment(report(result));
  t.same(
    result.findings.filter(({ count }) => count > 0),
    [],
  );
  t.same(
    new Set(result.faults.map(({ kind }) => kind)),
    new Set(["kill", "freeze", "restart", "reset", "outage", "failover"]),
  );
  t.ok(result.totals["turns with tool calls"] >= sizes.short.turns);
  for (const [name, count] of Object.entries(result.totals)) t.ok(count > 0, `it has ${name}`);
});

t.test("every check of the audit can fail", async (t) => {
  const client = await result.pool.connect();
  t.teardown(() => client.release());
  for (const [what, sql] of Object.values(checks).flatMap(Object.entries)) {
    await client.query(`begin; ${damage[what] ?? ""}`);
    t.ok((await client.query(sql)).rowCount > 0, what);
    await client.query("rollback");
  }
});

t.test("a lost commit excuses one repeat of its own effect, and no more", async (t) => {
  const client = await result.pool.connect();
  t.teardown(() => client.release());
  const charge = "(select id from chaos.calls where name = 'charge' and unexcused = 1 order by id limit 1)";
  for (const [what, repeatIt, loseIt] of [
    [
      "a tool that is not idempotent ran twice",
      "insert into chaos.effects select id from charge",
      "insert into chaos.lost_starts select id, 1 from charge",
    ],
    [
      "a reply is in Slack twice",
      "insert into chaos.slack select -1, forum, text from reply",
      "insert into chaos.lost_sends table reply",
    ],
  ]) {
    await client.query(`begin; create temp table charge as ${charge};
      create temp table reply as table chaos.slack_replies except table chaos.lost_sends limit 1`);
    const breaches = [];
    for (const statement of [repeatIt, loseIt, repeatIt]) {
      await client.query(statement);
      breaches.push((await client.query(checks.duplicated[what])).rowCount);
    }
    t.same(breaches, [1, 0, 1], what);
    await client.query("rollback");
  }
});
