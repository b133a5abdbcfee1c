create or replace function yoke_private.is_active(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid)
returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from yoke.participants p
    where p.actor_id = p_actor_id and p.conversation_id = p_conversation_id and p.tenant_id = p_tenant_id
      and p.left_at is null
  );
end $$;
