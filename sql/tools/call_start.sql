-- Starts a call that may now run, and is not one that a worker runs. A capability's own kind of call is started by the
-- function yoke_private.start_KIND(p_call, p_input), and is open until something gives calls_finish its result.
create or replace function yoke_private.call_start(p_call yoke_private.tool_calls, p_step_body jsonb) returns void
language plpgsql as $$
begin
  if p_call.kind = 'external' then
    perform yoke_private.call_offer(p_call);
    return;
  end if;
  update yoke_private.tool_calls c set status = 'running', attempts = 1, started_at = yoke_private.clock()
  where c.id = p_call.id returning c.* into p_call;
  execute format('select yoke_private.%I($1, $2)', 'start_' || p_call.kind)
  using p_call, yoke_private.call_input(p_call, p_step_body);
end $$;
