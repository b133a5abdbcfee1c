-- Starts a call of transfer_to_NAME. A hand-over needs the forum's lock, which comes before the one that is held here,
-- so the `handoffs` task makes it. Until then the open call keeps the turn live, and the agent starts no other.
create or replace function yoke_private.start_handoff(p_call yoke_private.tool_calls, p_input jsonb) returns void
language plpgsql as $$
begin
  if exists (
    select from yoke_private.tool_calls c
    where c.turn_id = p_call.turn_id and c.kind = 'handoff' and c.status = 'running' and c.id <> p_call.id
  ) then
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', p_call.id, 'isError', true, 'output', 'This call did nothing, because only one agent can take over.'
    )));
    return;
  end if;
  insert into yoke_private.transfers (call_id, tenant_id, turn_id) values (p_call.id, p_call.tenant_id, p_call.turn_id);
  perform yoke_private.wake('handoffs');
end $$;
