import { setTimeout as sleep } from "node:timers/promises";

/** What docs/operations.md promises, under "Recovery". */
export const promisedMs = { kill: 5000, freeze: 15_000, silence: 15_000, deafness: 15_000, stall: 15_000 };

// The hostile tenant's turns may have to wait for its share of the slots, and those that have met several deaths for
// their group. So they need only be back in the queue.
const progress = `select
  (
    select jsonb_object_agg(id, fence) from yoke_private.live_turns where worker_id = $1 and status = 'running'
  ) as holds,
  (
    select count(*)::integer from jsonb_each($2) held join yoke_private.live_turns t on t.id = held.key::uuid
    where t.status = 'queued' and t.fence = held.value::integer + 1 and t.run_at <= now()
      and t.crashes <= 1 and t.tenant_id <> 'hostile'
  ) as waiting,
  exists (select from yoke_private.workers where id = $1 and not is_stalled) as trusted,
  array(
    select concat_ws(' ', pid, 'beat', to_char(now() - seen_at, 'FMSS.FF1'), 's ago, runs', running_turns, (
      select 'with one apart for ' || min(s.tenant_id) from yoke.suspects s where s.worker_id = w.id and s.is_apart
    )) from yoke.workers w where id <> $1
  ) || array(
    select concat_ws(' ', substring(query from '\\.((?!check_epoch)\\w+)\\('), state, wait_event,
      'for', to_char(now() - xact_start, 'FMSS.FF1'), 's')
    from pg_stat_activity where xact_start < now() - interval '0.5 s' and backend_type = 'client backend'
  ) as others`;

/**
 * Waits until the worker has been given up and others have its turns, or for two minutes. Gives the steps on the way,
 * or undefined if it had no turns.
 */
export async function awaitTakeover(query, workerId) {
  let held = {};
  const steps = [];
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(50)) {
    const [{ holds, waiting, trusted, others }] = await query(progress, [workerId, held]);
    // Until it is given up, a turn that leaves it has gone by a commit of its own that was under way.
    held = { ...(trusted ? {} : held), ...holds };
    if (!holds && !waiting && !trusted) return Object.keys(held).length > 0 ? steps : undefined;
    const state = `${trusted ? "trusted" : "given up"}, ${Object.keys(holds ?? {}).length} held, ${waiting} queued`;
    if (state !== steps.at(-1)?.state || Date.now() > steps.at(-1).at + 500)
      steps.push({ at: Date.now(), state, others });
  }
  return steps;
}
