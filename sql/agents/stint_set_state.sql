-- An agent that is paused or has left falls silent at once, on every timeline. Its turns are cancelled, but for one
-- that the caller says is done.
create or replace function yoke_private.stint_set_state(
  p_stint yoke.participants, p_state text, p_done_turn_id uuid default null
) returns void
language plpgsql as $$
declare
  v_join yoke_private.joins;
begin
  perform yoke_private.lock_forum(p_stint.tenant_id, p_stint.conversation_id);
  for v_join in
    update yoke_private.joins j set state = p_state
    where j.forum_id = p_stint.conversation_id and j.forum_participant_id = p_stint.id
      and j.state not in (p_state, 'left')
    returning j.*
  loop
    delete from yoke_private.schedules s where s.join_id = v_join.id and p_state = 'left';
    update yoke_private.schedules s set paused = (p_state = 'paused') where s.join_id = v_join.id;
    continue when p_state = 'active';
    perform yoke_private.inputs_show(array_agg(i.id))
    from yoke_private.awaiting_input i where i.monologue_id = v_join.monologue_id;
    update yoke_private.awaiting_input i set gate = p_state where i.monologue_id = v_join.monologue_id;
    update yoke_private.outbox o set gate = p_state
    where o.stage collate "C" = 'ingestion' and o.tenant_id || '' = v_join.tenant_id -- as in outbox_of
      and o.join_id = v_join.id and coalesce(o.gate, 'answer') = 'answer';
    perform yoke_private.outbox_withhold(v_join.id, null, p_state);
    perform yoke_private.turn_stop(t, case t.id when p_done_turn_id then 'done' else 'cancelled' end, null, null)
    from yoke_private.live_turns t where t.monologue_id = v_join.monologue_id;
  end loop;
end $$;
