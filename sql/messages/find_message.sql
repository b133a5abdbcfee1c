create or replace function yoke_private.find_message(p_tenant_id text, p_message_id uuid) returns yoke.messages
language plpgsql stable as $$
declare
  v_message yoke.messages;
begin
  select * into v_message from yoke.messages m where m.id = p_message_id and m.tenant_id = p_tenant_id;
  if not found then
    raise exception 'message % was not found', p_message_id using errcode = 'YK404';
  end if;
  return v_message;
end $$;
