-- Every write that a worker makes to its turns. p_holds lists them as {turnId, fence}. p_changes and p_facts are lists
-- of {kind, items}, to be stored in order. A change is stored only if its fence is still its turn's, and a fact always.
-- A turn in `busy` was locked, and its changes can be sent again. One in neither list is no longer this worker's.
create or replace function yoke_private.turns_commit(
  p_holds jsonb, p_changes jsonb, p_facts jsonb, out states json, out busy uuid[]
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_locked uuid[];
  v_held uuid[];
  v_fences integer[];
  v_items jsonb;
begin
  -- 1. Lock the monologues that nobody else holds.
  v_locked := array(
    select m.id from jsonb_to_recordset(p_holds) h ("turnId" uuid), yoke_private.live_turn_by_id(h."turnId") t,
      lateral (select m.id from yoke.conversations m where m.id = t.monologue_id for no key update skip locked) m
  );

  -- 2. Check the fences, now that they cannot change.
  select
    array_agg(t.id) filter (where t.monologue_id <> all (v_locked)),
    array_agg(t.id) filter (where t.monologue_id = any (v_locked)),
    array_agg(t.fence) filter (where t.monologue_id = any (v_locked))
  into busy, v_held, v_fences
  from jsonb_to_recordset(p_holds) h ("turnId" uuid, fence integer), yoke_private.live_turn_by_id(h."turnId") t
  where t.fence = h.fence;

  -- 3. Store the changes. Usually every hold is good, and none has to be left out.
  for i in 0 .. jsonb_array_length(p_changes) - 1 loop
    v_items := p_changes -> i -> 'items';
    if cardinality(v_held) is distinct from jsonb_array_length(p_holds) then
      select jsonb_agg(c.item order by c.position) into v_items
      from jsonb_array_elements(v_items) with ordinality c (item, position)
      where (c.item -> 'fence')::integer = v_fences[array_position(v_held, (c.item ->> 'turnId')::uuid)];
    end if;
    perform yoke_private.apply(p_changes -> i ->> 'kind', v_items);
  end loop;

  -- 4. Say what comes next for the turns that the worker still holds.
  v_held := array(select t.id from yoke_private.live_turns t where t.id = any (v_held) and t.worker_id is not null);
  states := case when v_held = '{}' then '[]' else yoke_private.turns_advance(v_held) end;

  -- 5. Store the facts. They come last, because they lock rows that all workers share.
  for i in 0 .. jsonb_array_length(p_facts) - 1 loop
    perform yoke_private.apply(p_facts -> i ->> 'kind', p_facts -> i -> 'items');
  end loop;
end $$;

call yoke_private.pin_plans('yoke_private.turns_commit');
