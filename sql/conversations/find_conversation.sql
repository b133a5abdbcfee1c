create or replace function yoke_private.find_conversation(p_tenant_id text, p_conversation_id uuid)
returns yoke.conversations
language plpgsql stable as $$
declare
  v_conversation yoke.conversations;
begin
  select * into v_conversation from yoke.conversations c where c.id = p_conversation_id and c.tenant_id = p_tenant_id;
  if found then
    return v_conversation;
  end if;
  perform yoke_private.check_name('tenant_id', p_tenant_id);
  if p_conversation_id is null then
    raise exception 'conversation_id is required' using errcode = 'YK400';
  end if;
  raise exception 'conversation % was not found', p_conversation_id using errcode = 'YK404';
end $$;
