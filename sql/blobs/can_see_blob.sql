create or replace function yoke_private.can_see_blob(p_tenant_id text, p_blob_id uuid, p_actor_id uuid) returns boolean
language sql stable as $$
  select exists (
    select from yoke.blobs b
    where b.id = p_blob_id and b.tenant_id = p_tenant_id and (
      b.uploader_actor_id = p_actor_id or exists (
        select from yoke_private.blob_uses u
        where u.blob_id = b.id and yoke_private.is_active(u.tenant_id, u.conversation_id, p_actor_id)
      )
    )
  )
$$;
