create or replace function yoke.tool_complete(
  tenant_id text, call_id uuid, output jsonb, is_error boolean default false, attachments jsonb default null
) returns setof yoke.tool_calls rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(tenant_id, call_id);
  v_refusal text := case
    when v_call.kind <> 'external' then 'is not of an external tool'
    when v_call.status = 'approval' then 'has not been approved'
    when v_call.status = 'done' then 'already has its result: it was completed, cancelled, denied or timed out'
  end;
begin
  if v_refusal is not null then
    raise exception 'tool call % %', call_id, v_refusal using errcode = 'YK409';
  end if;
  perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
    'callId', call_id, 'output', output, 'isError', is_error is true, 'attachments', attachments
  )));
  return query select * from yoke.tool_calls c where c.id = call_id;
end $$;

comment on function yoke.tool_complete is
  'Stores an external call''s result in the caller''s transaction. '
  'A call that already has one raises YK409, which rolls the caller''s writes back too, so they happen exactly once. '
  'attachments is [{blobId, to, caption}], where to is model, the default, or forum.';
call yoke_private.allow('app', 'yoke.tool_complete');
call yoke_private.pin_plans('yoke.tool_complete');
