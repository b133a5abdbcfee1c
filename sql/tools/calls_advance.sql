-- Marks the calls that the turn's worker is to run as started, before it runs them. If it has none to run,
-- the turn waits for approvals and external tools without a worker.
create or replace function yoke_private.calls_advance(p_turn_id uuid) returns void
language plpgsql as $$
declare
  v_turn yoke_private.live_turns;
  v_unknown jsonb;
begin
  select * into v_turn from yoke_private.live_turns t where t.id = p_turn_id;
  select jsonb_agg(jsonb_build_object(
    'callId', c.id, 'isError', true,
    'output', 'Outcome unknown: the call was interrupted, so it may or may not have taken effect. '
      'Check before you repeat it.'
  ) order by c.id) into v_unknown
  from yoke_private.tool_calls c
  where c.turn_id = p_turn_id and c.status = 'running' and c.fence < v_turn.fence and not c.repeatable;
  if v_unknown is not null then
    perform yoke_private.calls_finish(v_unknown);
    v_turn.open_calls := v_turn.open_calls - jsonb_array_length(v_unknown);
  end if;

  if v_turn.open_calls = 0 then
    if v_turn.ends_after_calls then
      perform yoke_private.turns_end(array[p_turn_id], 'done', null);
    end if;
    return;
  end if;
  update yoke_private.tool_calls c set
    status = 'running', fence = v_turn.fence, attempts = c.attempts + 1, started_at = yoke_private.clock()
  where c.turn_id = p_turn_id and c.kind in ('worker', 'sql')
    and (c.status = 'ready' or (c.status = 'running' and c.fence < v_turn.fence));
  if not found and yoke_private.calls_running(p_turn_id) is null then
    perform yoke_private.turn_release(p_turn_id, 'waiting');
  end if;
end $$;
