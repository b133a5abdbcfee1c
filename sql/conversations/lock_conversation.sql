-- Holds the conversation until commit. This strength of lock does not block an app's foreign keys.
create or replace function yoke_private.lock_conversation(p_tenant_id text, p_conversation_id uuid)
returns yoke.conversations
language plpgsql as $$
declare
  v_conversation yoke.conversations;
begin
  select * into v_conversation from yoke.conversations c
  where c.id = p_conversation_id and c.tenant_id = p_tenant_id for no key update;
  return case when found then v_conversation else yoke_private.find_conversation(p_tenant_id, p_conversation_id) end;
end $$;
