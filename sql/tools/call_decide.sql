create or replace function yoke_private.call_decide(
  p_tenant_id text, p_call_id uuid, p_decision text, p_decided_by text, p_reason text
) returns setof yoke.approvals rows 1
language plpgsql as $$
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(p_tenant_id, p_call_id);
begin
  if v_call.decision is distinct from 'pending' or v_call.due_at <= yoke_private.clock() then
    raise exception 'tool call % %', p_call_id,
      coalesce('is already ' || replace(v_call.decision, 'pending', 'expired'), 'needs no approval')
      using errcode = 'YK409';
  end if;
  if length(p_reason) > 10000 then
    raise exception 'reason is % characters long; the limit is 10000', length(p_reason) using errcode = 'YK413';
  end if;
  update yoke_private.tool_calls c set
    status = 'ready', due_at = null, decision = p_decision,
    decided_by = yoke_private.check_name('decided_by', p_decided_by),
    decided_at = yoke_private.clock(), reason = p_reason
  where c.id = p_call_id;

  if p_decision = 'denied' then
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', p_call_id, 'isError', true,
      'output', case p_decided_by
        -- The model is not to take a participant's words for the app's.
        when v_call.requester_actor_id::text then 'The person who asked denied the call, so it did not run.'
          || coalesce(' In their words: ' || to_json(p_reason)::text, '')
        else 'The call was denied, so it did not run.' || coalesce(' Reason: ' || p_reason, '')
      end
    )));
  elsif v_call.kind not in ('worker', 'sql') then
    perform yoke_private.call_start(v_call, m.body) from yoke_private.message_by_id(v_call.message_id) m;
  else
    perform yoke_private.turn_resume(v_call.turn_id);
  end if;
  return query select * from yoke.approvals a where a.id = p_call_id;
end $$;
