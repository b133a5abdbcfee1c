-- Starts a call that may now run, and is not one that a worker runs. A capability's own kind of call is started by the
-- function yoke_private.start_KIND(p_call, p_input), and is open until something gives calls_finish its result.
create or replace function yoke_private.call_start(p_call yoke_private.tool_calls, p_step_body jsonb) returns void
language plpgsql as $$
declare
  v_part jsonb;
begin
  if p_call.kind = 'external' then
    perform yoke_private.call_offer(p_call);
    return;
  end if;
  v_part := jsonb_path_query_first(
    p_step_body, 'strict $.parts[*] ? (@.toolCallId == $id)', jsonb_build_object('id', p_call.tool_call_id)
  );
  update yoke_private.tool_calls c set status = 'running', attempts = 1, started_at = yoke_private.clock()
  where c.id = p_call.id returning c.* into p_call;
  execute format('select yoke_private.%I($1, $2)', 'start_' || p_call.kind)
  using p_call, coalesce(v_part -> 'checkedInput', v_part -> 'input');
end $$;
