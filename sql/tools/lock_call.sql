-- Waits for the call's monologue, and returns the call as it then stands.
create or replace function yoke_private.lock_call(p_tenant_id text, p_call_id uuid) returns yoke_private.tool_calls
language plpgsql as $$
declare
  v_call yoke_private.tool_calls;
begin
  perform yoke_private.lock_monologue(c.join_id)
  from yoke_private.tool_calls c where c.id = p_call_id and c.tenant_id = p_tenant_id;
  select * into v_call from yoke_private.tool_calls c
  where c.id = p_call_id and c.tenant_id = p_tenant_id for no key update;
  if not found then
    raise exception 'tool call % was not found', p_call_id using errcode = 'YK404';
  end if;
  return v_call;
end $$;
