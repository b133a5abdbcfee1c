-- Every write that a worker makes to its turns. Each commit is {turnId, fence, changes}, and its changes are stored in
-- order if the fence is still the turn's. Facts are changes that are stored whoever holds their turn.
-- A turn in `busy` was locked, and its commit can be sent again. One in neither list is no longer this worker's.
create or replace function yoke_private.turns_commit(p_commits jsonb, p_facts jsonb, out states json, out busy uuid[])
language plpgsql set lock_timeout = '1s' as $$
declare
  v_locked uuid[];
  v_held uuid[];
  v_accepted integer[];
  v_batch record;
begin
  -- 1. Lock the monologues that nobody else holds.
  v_locked := array(
    select m.id from jsonb_to_recordset(p_commits) c ("turnId" uuid), yoke_private.live_turn_by_id(c."turnId") t,
      lateral (select m.id from yoke.conversations m where m.id = t.monologue_id for no key update skip locked) m
  );

  -- 2. Check the fences, now that they cannot change.
  select
    array_agg(t.id) filter (where t.monologue_id <> all (v_locked)),
    array_agg(t.id) filter (where t.monologue_id = any (v_locked)),
    array_agg(c.item) filter (where t.monologue_id = any (v_locked))
  into busy, v_held, v_accepted
  from rows from (jsonb_to_recordset(p_commits) as ("turnId" uuid, fence integer)) with ordinality
    c (turn_id, fence, item), yoke_private.live_turn_by_id(c.turn_id) t
  where t.fence = c.fence;

  -- 3. Store every turn's first change, then every second one, with one call for each kind. The facts come last, so
  -- that the rows which all workers share are held briefly, and taken in one order.
  for v_batch in
    select s.change ->> 'kind' as kind, jsonb_agg(s.change) as changes from (
      select e.change, e.position
      from unnest(v_accepted) item,
        jsonb_array_elements(p_commits -> (item - 1) -> 'changes') with ordinality e (change, position)
      union all
      select jsonb_array_elements(p_facts), null
    ) s
    group by s.position, 1 order by s.position nulls last, 1
  loop
    execute format('select yoke_private.%I($1)', 'apply_' || v_batch.kind) using v_batch.changes;
  end loop;

  -- 4. Say what comes next for the turns that the worker still holds.
  v_held := array(select t.id from yoke_private.live_turns t where t.id = any (v_held) and t.worker_id is not null);
  states := case when v_held = '{}' then '[]' else yoke_private.turns_advance(v_held) end;
end $$;

call yoke_private.pin_plans('yoke_private.turns_commit');
