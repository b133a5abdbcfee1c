-- Clears away what no longer holds of a locked gate's calls and queue.
create or replace function yoke_private.gate_sweep(p_gate yoke_private.gates) returns void
language plpgsql as $$
begin
  delete from yoke_private.gate_calls c
  where c.gate_id = p_gate.id
    and c.fence is distinct from (select t.fence from yoke_private.live_turn_by_id(c.turn_id) t);

  -- 1. Turns that have moved on. A summoned one keeps its place through the claim that brings it.
  delete from yoke_private.gate_waits gone where gone.gate_id = p_gate.id and gone.turn_id = any (array(
    select w.turn_id from yoke_private.gate_waits w
    where w.gate_id = p_gate.id and not exists (
      select from yoke_private.live_turn_by_id(w.turn_id) t
      where t.fence = w.fence or (t.fence = w.fence + 1 and t.status = 'running' and w.summoned_at is not null)
    )
    for update of w skip locked
  ));

  -- 2. Turns that may now have another key or model, since their worker has gone or their agent has changed, and
  -- those whose cause is out of date. They try again, spread over at most ten seconds.
  with outdated as (
    select t.id, t.fence from (
      -- `offset 0` puts the filter before the locks.
      select t.* from yoke_private.gate_waits w, yoke_private.live_turn_by_id(w.turn_id) t,
        yoke_private.join_by_id(w.join_id) j, yoke_private.definition_version(j.actor_id) d
      where w.gate_id = p_gate.id and w.summoned_at is null and t.fence = w.fence and (
        w.worker_id <> all (array(select k.id from yoke_private.workers k))
        or w.definition_version <> d.version
        or (t.delayed_at is null and w.created_at < p_gate.down_since)
      )
      offset 0
    ) t, lateral (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked) c
  ), spread as (
    select o.*, (row_number() over (order by o.id) - 1) * least(0.05, 10.0 / count(*) over ()) as seconds
    from outdated o
  ), freed as (
    update yoke_private.live_turns t
    set run_at = least(t.run_at, yoke_private.clock() + s.seconds * interval '1 second')
    from spread s where t.id = s.id and t.fence = s.fence
    returning t.id
  )
  delete from yoke_private.gate_waits w
  where w.gate_id = p_gate.id and w.turn_id = any (array(select f.id from freed f));
end $$;
