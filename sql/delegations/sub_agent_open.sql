-- Puts a task into a new child and gives it to an agent, whose turn is then queued. The task mirrors the step that set
-- it, so that erasing the step erases it too.
create or replace function yoke_private.sub_agent_open(
  p_child yoke.conversations, p_agent_name text, p_task text, p_step_id uuid, p_requester_id uuid,
  out join_id uuid, out turn_id uuid
)
language plpgsql as $$
declare
  v_task yoke.messages;
  v_stint yoke.participants;
  v_join yoke_private.joins;
begin
  v_task := (yoke_private.append(array[yoke_private.new_message(
    p_child.tenant_id, p_child.id, yoke_private.text_body(p_task, 'markdown'), p_in_monologue => false,
    p_relations => jsonb_build_array(jsonb_build_object('relationType', 'mirror', 'targetMessageId', p_step_id))
  )]))[1];

  insert into yoke.participants as p (tenant_id, conversation_id, actor_id)
  values (p_child.tenant_id, p_child.id, yoke_private.agent_by_name(p_child.tenant_id, p_agent_name))
  returning p.* into v_stint;
  v_join := yoke_private.join_create(v_stint, null, 'active');
  perform yoke_private.stint_point_to(v_join);
  perform yoke_private.emit(p_child.tenant_id, p_child.id, 'agent.forum.joined', yoke_private.join_payload(v_join));

  -- Copied here and not by ingestion, so that there is never a child without a turn.
  join_id := v_join.id;
  turn_id := (yoke_private.append(array[yoke_private.new_message(
    p_child.tenant_id, v_join.monologue_id,
    v_task.body || jsonb_build_object(
      'meta', jsonb_build_object('sourceConversationId', p_child.id, 'sourceMessageId', v_task.id)
    ),
    p_in_monologue => true, p_source_id => v_task.id, p_gate => 'answer',
    p_trace => jsonb_strip_nulls(jsonb_build_object(
      'note', 'task', 'requesterId', p_requester_id, 'personal', yoke_private.personal_mark(p_step_id)
    ))
  )]))[1].turn_id;
end $$;
