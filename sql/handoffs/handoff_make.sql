-- Puts another agent in the place of a stint, on all timelines of its forum, whose lock_forum the caller holds.
-- The turn of p_call, if there is one, ends as done, and any other is cancelled. Returns the new stint.
create or replace function yoke_private.handoff_make(
  p_from yoke.participants, p_to_actor_id uuid, p_note text, p_call yoke_private.tool_calls
) returns yoke.participants
language plpgsql as $$
declare
  v_stint yoke.participants;
  v_old yoke_private.joins;
  v_new yoke_private.joins;
  v_has_note boolean;
  v_turn_ids uuid[];
  v_all_turn_ids uuid[] := '{}';
begin
  -- 1. The new agent joins, and takes over each timeline.
  insert into yoke.participants as p (tenant_id, conversation_id, actor_id, metadata) values (
    p_from.tenant_id, p_from.conversation_id, p_to_actor_id,
    jsonb_strip_nulls(jsonb_build_object('respond', p_from.metadata -> 'respond'))
  )
  returning p.* into v_stint;
  if p_call.id is not null then
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', p_call.id, 'output', 'The conversation was handed over.', 'isError', false
    )));
  end if;
  for v_old in
    select * from yoke_private.joins j where j.forum_id = p_from.conversation_id and j.forum_participant_id = p_from.id
    order by j.branch_id nulls first
  loop
    -- A note may tell of what was said, so it stays on one timeline: the call's, or else the main one.
    v_has_note := coalesce(v_old.id = p_call.join_id, v_old.branch_id is null);
    v_turn_ids := yoke_private.unanswered_turns(v_old, p_or_last => v_has_note);
    v_all_turn_ids := v_all_turn_ids || v_turn_ids;
    v_new := yoke_private.handoff_timeline(
      v_old, v_stint, v_turn_ids,
      case when v_has_note then yoke_private.handoff_note(v_old, p_note, p_call.message_id) end
    );
    if v_old.branch_id is null then
      v_stint := yoke_private.stint_point_to(v_new);
      perform yoke_private.emit(
        v_new.tenant_id, v_new.forum_id, 'agent.forum.joined', yoke_private.join_payload(v_new)
      );
    end if;
  end loop;

  -- 2. The old one leaves.
  perform yoke_private.stint_set_state(p_from, 'left', p_done_turn_id => p_call.turn_id);
  update yoke.participants p set left_at = yoke_private.clock() where p.id = p_from.id;

  -- 3. Record it, and tell the app.
  insert into yoke_private.handoffs (to_participant_id, tenant_id, forum_id, call_id, turn_ids, after_seq)
  select v_stint.id, c.tenant_id, c.id, p_call.id, v_all_turn_ids, c.last_seq
  from yoke_private.conversation_by_id(p_from.conversation_id) c;
  perform yoke_private.emit(
    p_from.tenant_id, p_from.conversation_id, 'agent.forum.handed_over',
    jsonb_build_object('fromActorId', p_from.actor_id, 'toActorId', p_to_actor_id, 'turnId', p_call.turn_id)
  );
  return v_stint;
end $$;
