-- Runs a SQL tool and stores its result in one transaction. Any error, or a lost fence, rolls back both.
-- It changes none of PostgreSQL's settings, so the tool plans and resolves names as it would anywhere else.
create or replace function yoke_private.sql_tool_run(p_call_id uuid, p_fence integer) returns void
language plpgsql as $$
declare
  v_call yoke.tool_calls := yoke_private.running_call(p_call_id);
  v_output jsonb;
  -- For tool_attach. What an earlier tool left in the session must not count.
  v_settings text := set_config('yoke.running_call', p_call_id::text, true) || set_config('yoke.attachments', '', true);
begin
  if v_call.id is null then
    return;
  end if;
  execute format('select to_jsonb(%s($1, $2))', yoke_private.check_handler((
    select to_regprocedure(t.handler || '(jsonb, jsonb)')
    from yoke_private.tools_for(v_call.tenant_id) t where t.name = v_call.name
  ))) into v_output using v_call.input, yoke_private.call_context(v_call);
  set constraints all immediate;
  perform yoke_private.sql_tool_finish(v_call, p_fence, v_output);
end $$;
