-- Starts a call of ask_NAME. The limit on a whole tree stops agents that ask each other from multiplying.
create or replace function yoke_private.start_agent(p_call yoke_private.tool_calls, p_input jsonb) returns void
language plpgsql as $$
declare
  v_most constant integer := 200;
  v_parent yoke.conversations := (
    select c from yoke_private.join_by_id(p_call.join_id) j, yoke_private.conversation_by_id(j.forum_id) c
  );
  v_above yoke_private.delegations := (select d from yoke_private.delegations d where d.child_turn_id = p_call.turn_id);
  v_origin_turn_id uuid := coalesce(v_above.origin_turn_id, p_call.turn_id);
  v_origin_id uuid := coalesce(v_above.origin_id, v_parent.id);
  v_is_full boolean := (
    select count(*) >= v_most from yoke_private.delegations d where d.origin_turn_id = v_origin_turn_id
  );
  v_child yoke.conversations;
begin
  if not v_is_full then
    v_child := yoke_private.child_insert(
      v_parent, null, jsonb_build_object('callId', p_call.id, 'parentTurnId', p_call.turn_id)
    );
  end if;
  if v_child.id is null then
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', p_call.id, 'isError', true,
      'output', format('The agent was not asked, because %s. Do the task yourself.', case
        when v_is_full then format('%s agents have been asked for this request, which is the limit', v_most)
        else 'agents may ask each other at most 3 deep'
      end)
    )));
    return;
  end if;

  update yoke_private.joins j set has_delegated = true where j.id = p_call.join_id and j.has_delegated is null;
  insert into yoke_private.delegations (
    call_id, tenant_id, parent_id, child_id, child_join_id, child_turn_id, origin_turn_id, origin_id
  )
  select p_call.id, p_call.tenant_id, v_parent.id, v_child.id, opened.join_id, opened.turn_id, v_origin_turn_id,
    v_origin_id
  from yoke_private.sub_agent_open(
    v_child, substr(p_call.name, length('ask_') + 1), p_input ->> 'task', p_call.message_id,
    case when yoke_private.is_active(p_call.tenant_id, v_origin_id, p_call.requester_actor_id)
      then p_call.requester_actor_id
    end
  ) opened;
end $$;
