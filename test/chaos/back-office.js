// What an app does beside posting. Each job is one pass, which the run repeats.

/** Someone else, or this job's own lost attempt, got there first. Or the call went with an old primary. */
const unlessSettled = (call, evidence) => (error) => {
  if (error.code !== "YK409" && !evidence.lost_calls.some(({ id }) => id === call.id)) throw error;
};

/** Takes external calls, and writes each to the ledger in the transaction that completes it. Some it drops. */
async function bill({ query, random, evidence }) {
  for (const call of await query("select * from yoke.tool_claim('{bill}', 50, '2 seconds')")) {
    if (random.chance(0.03)) continue;
    await query(
      `insert into chaos.ledger select id, input ->> 'post' from yoke.tool_complete($1, $2, '"private: billed"')`,
      [call.tenant_id, call.id],
    ).catch(unlessSettled(call, evidence));
  }
}

async function decide({ query, random, evidence }) {
  for (const call of await query("select tenant_id, id from yoke.approvals where status = 'pending'")) {
    const decision = random.chance(0.8) ? "tool_approve" : "tool_deny";
    await query(`select yoke.${decision}($1, $2, 'chaos', 'a private reason')`, [call.tenant_id, call.id]).catch(
      unlessSettled(call, evidence),
    );
  }
}

/** A SQL subscriber, which now and then rolls back what it pulled. */
async function subscribe({ query, random }) {
  const pull = `insert into chaos.pulled (id, conversation_id, seq)
    select id, conversation_id, (payload ->> 'seq')::integer from yoke.stream_pull('chaos', 500)`;
  await query(random.chance(0.1) ? `begin; ${pull}; rollback` : pull);
}

export const backOffice = [bill, decide, subscribe];
