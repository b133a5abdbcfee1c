create or replace function yoke_private.emit(p_tenant_id text, p_conversation_id uuid, p_type text, p_payload jsonb)
returns void
language plpgsql as $$
begin
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  values (yoke_private.new_id(), p_tenant_id, p_conversation_id, p_type, p_payload, yoke_private.clock());
end $$;
