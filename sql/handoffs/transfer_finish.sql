-- Makes the hand-over that a due transfer asks for, or gives its call an error result. False if that has to wait.
create or replace function yoke_private.transfer_finish(p_call_id uuid) returns boolean
language plpgsql as $$
declare
  v_call yoke_private.tool_calls := (select c from yoke_private.tool_calls c where c.id = p_call_id);
  v_join yoke_private.joins := (select j from yoke_private.join_by_id(v_call.join_id) j);
  v_to_actor_id uuid;
  v_refusal text;
begin
  if v_call.status = 'done' then
    return true;
  end if;
  -- Leaving would withhold the text that egress has yet to forward. Nor should egress find the forum locked.
  if exists (
    select from yoke_private.outbox_of('egress', v_join.tenant_id) o
    where o.join_id = v_join.id and o.message_id is not null
  ) then
    return false;
  end if;
  perform yoke_private.lock_forum(v_join.tenant_id, v_join.forum_id);
  v_call := yoke_private.lock_call(v_call.tenant_id, v_call.id);
  if v_call.status = 'done' then
    return true;
  end if;

  v_to_actor_id := yoke_private.agent_by_name(v_call.tenant_id, substr(v_call.name, length('transfer_to_') + 1));
  v_refusal := coalesce(
    yoke_private.handoff_refusal(v_join.tenant_id, v_join.forum_id, v_to_actor_id),
    case
      when not yoke_private.has_model(v_to_actor_id) then 'the agent that is to take over has no model'
      when yoke_private.handoffs_are_spent(v_join.forum_id)
        then 'agents have passed this conversation on too many times since a person last wrote'
    end
  );
  if v_refusal is null then
    perform yoke_private.handoff_make(p, v_to_actor_id, yoke_private.call_input(v_call, m.body) ->> 'note', v_call)
    from yoke.participants p, yoke_private.message_by_id(v_call.message_id) m where p.id = v_join.forum_participant_id;
  else
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', v_call.id, 'isError', true,
      'output', format('Nothing was handed over, because %s. Carry on yourself.', v_refusal)
    )));
  end if;
  return true;
end $$;
