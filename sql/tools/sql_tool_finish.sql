create or replace function yoke_private.sql_tool_finish(p_call yoke.tool_calls, p_fence integer, p_output jsonb)
returns void
language plpgsql as $$
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(p_call.tenant_id, p_call.id);
begin
  if v_call.status = 'done'
    or p_fence is distinct from (select t.fence from yoke_private.live_turns t where t.id = v_call.turn_id)
  then
    raise exception 'tool call % is no longer this worker''s', p_call.id using errcode = 'YK409';
  end if;
  perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
    'callId', p_call.id, 'output', p_output, 'isError', false,
    'attachments', nullif(current_setting('yoke.attachments', true), '')::jsonb
  )));
end $$;

call yoke_private.pin_plans('yoke_private.sql_tool_finish');
