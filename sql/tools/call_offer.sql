-- Starts an external call's deadline and tells the apps that wait for one.
create or replace function yoke_private.call_offer(p_call yoke_private.tool_calls) returns void
language plpgsql as $$
begin
  update yoke_private.tool_calls c set due_at = yoke_private.clock() + c.timeout where c.id = p_call.id;
  perform yoke_private.call_emit(p_call, 'agent.tool.requested');
  perform yoke_private.notify('yoke_tools', '');
end $$;
