// What an app does beside posting. Each job is one pass, which the run repeats.
import { secret } from "./agents.js";

/**
 * Settles calls in one transaction, since a commit for each would not keep up. It may find that its own lost attempt
 * got there first, or that a call went with an old primary, and then the next pass has the others again.
 */
async function settle({ query, evidence }, sql, calls) {
  if (calls.length === 0) return;
  const given = "jsonb_to_recordset($1) call (tenant_id text, id uuid, approve boolean)";
  await query(sql(given), [JSON.stringify(calls)]).catch((error) => {
    const isLost = evidence.lost_calls.some((lost) => calls.some(({ id }) => id === lost.id));
    if (error.code !== "YK409" && !isLost) throw error;
  });
}

/** Takes external calls, and writes each to the ledger in the transaction that completes it. Some it drops. */
async function bill(office) {
  const calls = await office.query("select tenant_id, id from yoke.tool_claim('{bill}', 10, '2 seconds')");
  const complete = (given) => `insert into chaos.ledger select done.id, done.input ->> 'post'
    from ${given}, yoke.tool_complete(call.tenant_id, call.id, '"private: billed"') done`;
  await settle(
    office,
    complete,
    calls.filter(() => !office.random.chance(0.03)),
  );
}

async function decide(office) {
  const calls = await office.query("select tenant_id, id from yoke.approvals where status = 'pending' limit 10");
  const approve = (given) => `select case
    when approve then (select count(*) from yoke.tool_approve(tenant_id, id, 'chaos', 'a private reason'))
    else (select count(*) from yoke.tool_deny(tenant_id, id, 'chaos', 'a private reason')) end from ${given}`;
  await settle(
    office,
    approve,
    calls.map((call) => ({ ...call, approve: office.random.chance(0.8) })),
  );
}

/** Releases held calls, and edits the secret out of held text. Some replies it discards, and writes them down. */
async function moderate({ query }) {
  await query(
    `insert into chaos.decisions
     select h.id, h.turn_id, h.text, is_discarded, case
       when is_discarded then (select status from yoke.reply_discard(h.tenant_id, h.id, 'chaos'))
       else (select status from yoke.reply_release(h.tenant_id, h.id, 'chaos', nullif(replace(h.text, $1, ''), '')))
     end
     from (select * from yoke.held_replies where created_at < now() - interval '0.5 s' limit 10) h,
       lateral (select h.text ~ '[37] with' as is_discarded) choice`,
    [secret],
  );
}

/** Asks for the reviewed agents' drafts, as a viewer's server would, and keeps any that a worker stores. */
async function view({ query }) {
  await query(`select yoke_private.forums_watch(array(select id from chaos.forums where agent = 'reviewed'));
    insert into chaos.drafts select text from yoke_private.draft_chunks where tenant_id <> 'hostile'`);
}

/** A SQL subscriber, which now and then rolls back what it pulled. */
async function subscribe({ query, random }) {
  const pull = `insert into chaos.pulled (id, conversation_id, seq)
    select id, conversation_id, (payload ->> 'seq')::integer from yoke.stream_pull('chaos', 500)`;
  await query(random.chance(0.1) ? `begin; ${pull}; rollback` : pull);
}

export const backOffice = [bill, decide, moderate, view, subscribe];
