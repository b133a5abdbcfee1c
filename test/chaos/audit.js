import { secret } from "./agents.js";

const forumMessages = "chaos.forums f join yoke.messages m on m.conversation_id = f.id";
const forumEvents = "chaos.forums f join yoke.stream s on s.conversation_id = f.id";
const webhookEvents = `select s.id from ${forumEvents} where f.tenant_id = 'tenant0' and s.type = 'conversation.message.posted'`;
const slackReplies = "table chaos.slack_replies";

/** Finds the rows of `source` whose `value` does not rise within `lane`, in `order`. */
const falling = (source, lane, value, order) => `select from (
  select ${value} < lag(${value}) over (partition by ${lane} order by ${order}) as falls from ${source}
) ordered where falls`;

/** For each kind of breach, the queries whose every row is one. */
export const checks = {
  lost: {
    "an acknowledged post is missing": `select from chaos.kept_posts p
      where not exists (select from yoke.messages m where m.id = p.message_id)`,
    "a post was not copied to the monologue": `select message_id from chaos.kept_posts
      except select source_message_id from chaos.originals`,
    "a post has no answer": `select forum, number from chaos.kept_posts
      except select forum, post_number from chaos.answers except table chaos.discarded`,
    "a post has no tool call":
      "select forum || '/' || number from chaos.kept_posts except select post from chaos.calls",
    "a turn did not end well": `select id, status from yoke.turns
      where status in ('failed', 'cancelled') and tenant_id <> 'hostile'
      except select turn_id, 'cancelled' from chaos.decisions where is_discard`,
    "a sub-agent did not do its task": `select post from chaos.calls where name = 'ask_helper'
      except select post from chaos.calls where in_child`,
    "a sub-agent's answer is not its call's result": `select from chaos.calls
      where name = 'ask_helper' and output is distinct from 'Answered ' || post || '${secret}'`,
    "a transfer made no hand-over": `select id from chaos.calls where name like 'transfer%'
      except select call_id from yoke_private.handoffs`,
    "a call has no result": "select from chaos.calls where results = 0",
    "a call is not in the ledger": `select from chaos.calls
      where name in ('book', 'refund', 'bill') and approval is distinct from 'denied' and entries = 0`,
    "a tool that had to run did not": `select from chaos.calls
      where runs = 0 and (name = 'lookup' or (name = 'charge' and not is_error))`,
    "the subscriber missed an event": `select s.id from ${forumEvents} except select id from chaos.pulled`,
    "the webhook missed an event": `${webhookEvents} except select event_id from chaos.webhooks`,
    "a reply is not in Slack": `${slackReplies} except all select forum, text from chaos.slack`,
  },
  duplicated: {
    "a post was stored twice": `select from ${forumMessages} where m.source_message_id is null
      group by f.id, m.body -> 'parts' having count(*) > 1`,
    "a post was copied twice": `select from chaos.originals where source_message_id is not null
      group by join_id, source_message_id having count(*) > 1`,
    "a post was answered twice": "select from chaos.answers group by post_forum, post_number having count(*) > 1",
    "a post has two tool calls": "select from chaos.calls group by post, in_child having count(*) > 1",
    "a child has no call of its own": `select (c.metadata ->> 'callId')::uuid
      from yoke.child_conversations join yoke.conversations c using (id) except all select id from chaos.calls`,
    "a hand-over has no call of its own":
      "select call_id from yoke_private.handoffs except all select id from chaos.calls",
    "a forum has not exactly one agent": `select from chaos.forums f where 1 <> (
      select count(*) from yoke.participants p join yoke.actors a on a.id = p.actor_id
      where p.conversation_id = f.id and p.left_at is null and a.is_agent
    )`,
    "a held reply was decided twice": "select from chaos.decisions group by reply_id having count(*) > 1",
    "a call has two results": "select from chaos.calls where results > 1",
    "the ledger has an entry too many": `select call_id from chaos.ledger
      except all select id from chaos.calls where approval is distinct from 'denied'`,
    "a tool that is not idempotent ran twice": "select from chaos.calls where name = 'charge' and unexcused > 1",
    "a tool ran under another key": `select call_id from chaos.kept_runs where unexcused > 0
      except select id from chaos.calls`,
    "the subscriber got an event twice": "select from chaos.pulled group by id having count(*) > 1",
    "the webhook got an event under two ids":
      "select from chaos.webhooks group by event_id having count(distinct id) > 1",
    "a reply is in Slack twice": `select forum, text from chaos.kept_slack except all ${slackReplies}`,
  },
  "out of order": {
    "seq has a gap": "select from yoke.messages group by conversation_id having count(*) <> max(seq)",
    "created_at falls": falling("yoke.messages", "conversation_id", "created_at", "seq"),
    "copies changed places": falling(
      "chaos.originals where source_seq is not null",
      // After a hand-over, the open input follows all the rest of the history.
      "join_id, gate = 'history'",
      "source_seq",
      "generation, seq",
    ),
    "answers changed places": falling("chaos.answers", "forum", "post_number", "seq, ordinality"),
    "the subscriber's events changed places": falling(
      "chaos.pulled where seq is not null",
      "conversation_id",
      "seq",
      "position",
    ),
    "the webhook's events changed places": falling(
      "(select data, min(position) as position from chaos.kept_webhooks group by data) firsts",
      "data -> 'conversationId'",
      "data -> 'seq'",
      "position",
    ),
    "Slack's replies changed places": falling(
      "chaos.kept_slack",
      "forum",
      "substring(text from '/(\\d+)')::integer",
      "position",
    ),
  },
  leaked: {
    "a forum shows something private": `select from ${forumMessages}
      where m.body::text like '%private%' or m.body @? '$.parts[*] ? (@.type != "text")'`,
    "a bridge got something private": `select from chaos.slack where text like '%private%'
      union all select from chaos.webhooks where data::text like '%private%'`,
    "a reviewed agent had a draft": "table chaos.drafts",
    "a discarded reply was sent": "table chaos.discarded intersect select forum, post_number from chaos.answers",
    "a held call began before its release": `select from yoke_private.reviews r join chaos.calls c using (message_id)
      where r.verdict = 'hold' and (c.created_at >= r.decided_at) is not true`,
    "a message is in the wrong forum or tenant": `select from chaos.forums f
      join (select id, id from chaos.forums union all select id, conversation_id from yoke.monologues) c (id, forum_id) on c.forum_id = f.id
      join yoke.messages m on m.conversation_id = c.id, regexp_matches(m.body::text, '(\\d+)/\\d+', 'g') post (key)
      where post.key[1]::integer <> f.number or m.tenant_id <> f.tenant_id`,
    "a post that was rolled back left a trace": "select from yoke.messages where body::text like '%rolled back%'",
    "a log line holds message text": "select from chaos.logs where line ~ 'private[: ]|Answered|\\d+/\\d+ [a-z]'",
    "the webhook got an event that is not its own": `select event_id from chaos.kept_webhooks except ${webhookEvents}`,
    "the agent acted on a post that the database does not hold": `select post from chaos.calls
      union select post_forum || '/' || post_number from chaos.answers
      except select forum || '/' || number from chaos.kept_posts`,
    "the hostile tenant holds another's words": `select from yoke.messages
      where tenant_id = 'hostile'
        and (body::text like '%private%' or body::text like '%Answered %' or body::text like '% refund%')`,
  },
  stuck: {
    "work is left in the backlog": "select from yoke.backlog, generate_series(1, pending)",
    "a turn has not ended": "select from yoke.turns where finished_at is null",
    "input has no turn": "select from yoke_private.awaiting_input",
    "a process ended or never came back": "select from chaos.exits",
    "the server answered 500": "select from chaos.statuses, generate_series(1, count) where status = '500'",
  },
  late: {
    "a takeover took longer than the manual promises": "select from chaos.faults where recovery_ms > promised_ms",
    "a turn took over two minutes": `select from yoke.turns
      where tenant_id <> 'hostile' and finished_at > created_at + interval '2 minutes'`,
  },
};

/** One `{ kind, what, count }` for each check. `query` gives a statement's rows. */
export async function audit(query) {
  const findings = [];
  for (const [kind, queries] of Object.entries(checks)) {
    for (const [what, sql] of Object.entries(queries)) {
      const [{ count }] = await query(`select count(*)::integer from (${sql}) breaches`);
      findings.push({ kind, what, count });
    }
  }
  return findings;
}

/** What the run exercised. */
export async function tally(query) {
  const [totals] = await query(`select
    (select count(*) from chaos.posts)::integer as posts,
    (select count(distinct turn_id) from yoke.tool_calls where tenant_id <> 'hostile')::integer
      as "turns with tool calls",
    (select count(*) from yoke.tool_calls where tenant_id <> 'hostile')::integer as "tool calls",
    (select count(*) from chaos.ledger)::integer as "ledger entries",
    (select count(*) from yoke.approvals)::integer as approvals,
    (select count(*) from yoke.monologues where state = 'compacted' and tenant_id <> 'hostile')::integer
      as compactions,
    (select count(*) from chaos.decisions)::integer as "held replies",
    (select count(*) from yoke.child_conversations)::integer as "sub-agents",
    (select count(*) from yoke_private.handoffs)::integer as "hand-overs",
    (select count(*) from yoke.tool_calls where name like 'shop%')::integer as "MCP calls",
    (select count(*) from chaos.pulled)::integer as "events pulled",
    (select count(distinct id) from chaos.webhooks)::integer as "webhook events",
    (select count(*) from chaos.slack)::integer as "Slack replies"`);
  const [repeats] = await query(`select
    (select count(*) from yoke.tool_calls where name like '%charge' and is_error)::integer as "unknown outcomes",
    (select count(*) from yoke.tool_calls where name like '%lookup' and attempts > 1)::integer as "idempotent reruns",
    (select count(*) - count(distinct id) from chaos.webhooks)::integer as "webhook repeats",
    (select count(*) from yoke.deliveries where bridge = 'slack' and attempts > 1)::integer as "Slack retries",
    (select count(*) from yoke.stream where type = 'agent.turn.delayed')::integer as "delayed turns",
    (
      select ceil(date_part('epoch', max(finished_at - created_at))) from yoke.turns where tenant_id <> 'hostile'
    ) as "seconds for the slowest turn"`);
  const [excused] = await query(`select
    (select count(*) from chaos.lost_events)::integer as events,
    (select count(*) from chaos.posts where message_id in (table chaos.lost_events))::integer as posts,
    (select count(*) from chaos.kept_runs where unexcused < runs)::integer as "tool runs",
    ((select count(*) from chaos.slack) - (select count(*) from chaos.kept_slack))::integer as "Slack replies"`);
  const hostileTurns = await query(
    "select status, count(*)::integer from yoke.turns where tenant_id = 'hostile' group by 1 order by 1",
  );
  const waits = await query("select kind, count(*)::integer from chaos.waits group by 1 order by 1");
  return { totals, repeats, excused, hostileTurns, waits };
}
