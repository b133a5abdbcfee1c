create or replace function yoke.tool_attach(tenant_id text, call_id uuid, attachments jsonb) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  if not exists (select from yoke_private.tool_calls c where c.id = call_id and c.tenant_id = tenant_id) then
    raise exception 'tool call % was not found', call_id using errcode = 'YK404';
  elsif current_setting('yoke.running_call', true) is distinct from call_id::text then
    raise exception 'only the function of a SQL tool can attach files to call %: an external tool uses tool_complete',
      call_id using errcode = 'YK409';
  end if;
  -- They wait in a setting, because writing to the call's row would lock it before its monologue.
  perform set_config('yoke.attachments', (
    coalesce(nullif(current_setting('yoke.attachments', true), ''), '[]')::jsonb
      || yoke_private.check_attachments(tenant_id, attachments)
  )::text, true);
end $$;

comment on function yoke.tool_attach is
  'Adds files to the result of the SQL tool that calls it. attachments is as in tool_complete.';
call yoke_private.allow('app', 'yoke.tool_attach');
call yoke_private.pin_plans('yoke.tool_attach');
