-- Ends a turn early, with this status. Every open call gets a result, so the transcript stays valid.
create or replace function yoke_private.turn_stop(
  p_turn yoke_private.live_turns, p_status text, p_error text, p_notice text
) returns void
language plpgsql as $$
begin
  if p_turn.status = 'waiting' then
    perform yoke_private.reply_drop(p_turn.id, 'cancelled', null);
  end if;
  perform yoke_private.calls_finish(jsonb_agg(jsonb_build_object(
    'callId', c.id, 'isError', true,
    'output', case when c.attempts > 0 and c.kind <> 'sql'
      then 'The call was cancelled while it ran, so it may have taken effect.'
      else 'The call was cancelled before it took effect.'
    end
  ) order by c.id))
  from yoke_private.tool_calls c where c.turn_id = p_turn.id and c.status <> 'done';

  if p_notice is not null and not p_turn.only_chores then
    perform yoke_private.append(array[yoke_private.new_message(
      j.tenant_id, j.monologue_id, yoke_private.normalise_body(yoke_private.text_body(p_notice)),
      p_in_monologue => true, p_author => j.monologue_participant_id, p_turn_id => p_turn.id,
      p_trace => '{"note": "failure"}'
    )])
    from yoke_private.joins j where j.id = p_turn.join_id;
  end if;
  perform yoke_private.turns_end(array[p_turn.id], p_status, left(p_error, 2000));
  if p_status = 'cancelled' then
    perform yoke_private.wake('heartbeat');
  end if;
end $$;
