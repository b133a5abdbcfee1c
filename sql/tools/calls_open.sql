-- Records a step's calls as the worker planned them. One that comes with an `error` is answered with it at once.
create or replace function yoke_private.calls_open(p_step yoke.messages, p_calls jsonb) returns void
language plpgsql as $$
declare
  v_turn yoke_private.live_turns := (select t from yoke_private.live_turn_by_id(p_step.turn_id) t);
  v_planned record;
  v_call yoke_private.tool_calls;
  v_errors jsonb[];
begin
  for v_planned in
    select * from jsonb_to_recordset(p_calls) c (
      "toolCallId" text, name text, kind text, approval boolean, idempotent boolean,
      "timeoutMs" float8, "approvalTimeoutMs" float8, error text, label text, approver text
    )
  loop
    v_planned.approval := v_planned.approval and v_planned.error is null;
    insert into yoke_private.tool_calls (
      tenant_id, join_id, turn_id, message_id, tool_call_id, name, kind, repeatable, timeout, status, decision, due_at,
      requester_actor_id, label, asks_requester
    ) values (
      p_step.tenant_id, v_turn.join_id, p_step.turn_id, p_step.id,
      v_planned."toolCallId", v_planned.name, v_planned.kind,
      v_planned.idempotent or v_planned.kind = 'sql', v_planned."timeoutMs" * interval '1 millisecond',
      case when v_planned.approval then 'approval' else 'ready' end,
      case when v_planned.approval then 'pending' end,
      case when v_planned.approval
        then yoke_private.clock() + v_planned."approvalTimeoutMs" * interval '1 millisecond'
      end,
      v_turn.requester_actor_id,
      case when p_step.trace ->> 'forward' is distinct from 'none' then v_planned.label end,
      (v_planned.approval and v_planned.approver = 'requester' and v_turn.requester_actor_id is not null) is true
    ) returning * into v_call;

    if v_planned.error is not null then
      v_errors := v_errors || jsonb_build_object('callId', v_call.id, 'output', v_planned.error, 'isError', true);
    elsif v_planned.approval then
      perform yoke_private.call_emit(v_call, 'agent.approval.requested');
    elsif v_call.kind not in ('worker', 'sql') then
      perform yoke_private.call_start(v_call, p_step.body);
    end if;
  end loop;
  if v_errors is not null then
    perform yoke_private.calls_finish(to_jsonb(v_errors));
  end if;
end $$;
