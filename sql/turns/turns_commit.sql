-- Every write that a worker makes to its turns. A change holds the turn's fence and any of: a model `step`, tool
-- `results`, a compaction's `swap`, a `failure`, or a `release` back to the queue; also the seqs that the provider
-- `refused`, and tokens `spent` on calls that gave neither step nor swap. It never waits for a lock.
-- A turn in `busy` was left alone and can be sent again. One in neither list is no longer this worker's.
create or replace function yoke_private.turns_commit(p_changes jsonb, out states json, out busy uuid[])
language plpgsql set lock_timeout = '1s' as $$
declare
  v_changes yoke_private.turn_change[] := array(select c from jsonb_populate_recordset(null::yoke_private.turn_change, p_changes) c);
  v_locked uuid[];
  v_held uuid[];
  v_stepped uuid[];
  v_steps jsonb[];
  v_results jsonb;
  v_others yoke_private.turn_change[];
begin
  v_locked := array(
    select c.id from yoke.conversations c
    where c.id = any (array(select t.monologue_id from yoke_private.live_turns t where t.id = any (array(select "turnId" from unnest(v_changes)))))
    for no key update skip locked
  );

  select
    array_agg(c."turnId") filter (where not t.locked),
    array_agg(c."turnId") filter (where t.locked),
    array_agg(c."turnId") filter (where t.locked and c.step is not null),
    array_agg(c.step) filter (where t.locked and c.step is not null),
    jsonb_path_query_array(jsonb_agg(c.results) filter (where t.locked and c.results is not null), '$[*][*]'),
    array_agg(c) filter (where t.locked and num_nonnulls(c.swap, c.failure, c.release, c.refused, c.spent) > 0)
  into busy, v_held, v_stepped, v_steps, v_results, v_others
  from unnest(v_changes) c, lateral (
    select t.fence, t.monologue_id = any (v_locked) as locked from yoke_private.live_turns t where t.id = c."turnId" limit 1
  ) t
  where t.fence = c.fence;

  if v_others is not null then
    -- First, since the rest may end the turn.
    perform yoke_private.turn_spend(t, c.spent)
    from unnest(v_others) c join yoke_private.live_turns t on t.id = c."turnId" where c.spent is not null;
    perform yoke_private.messages_mark(
      array(select m.id from yoke.messages m where m.conversation_id = t.monologue_id and m.seq = any (c.refused)), '{"refused": true}'
    )
    from unnest(v_others) c join yoke_private.live_turns t on t.id = c."turnId" where c.refused is not null;
  end if;
  if v_results is not null then
    perform yoke_private.calls_finish(v_results);
  end if;
  if v_stepped is not null then
    perform yoke_private.steps_record(v_stepped, v_steps);
  end if;
  if v_others is not null then
    perform case
      when c.swap is not null then yoke_private.monologue_swap(t, c.swap)
      when c.failure is not null then yoke_private.turn_stop(t, 'failed', c.failure ->> 'error', c.failure ->> 'notice')
      when c.release is not null then
        yoke_private.turn_release(t.id, 'queued', (c.release -> 'delayMs')::float8 * interval '1 millisecond', c.release ->> 'error')
    end
    from unnest(v_others) c join yoke_private.live_turns t on t.id = c."turnId";
  end if;

  v_held := array(select t.id from yoke_private.live_turns t where t.id = any (v_held) and t.worker_id is not null);
  states := case when v_held = '{}' then '[]' else yoke_private.turns_advance(v_held) end;
end $$;

call yoke_private.pin_plans('yoke_private.turns_commit');
