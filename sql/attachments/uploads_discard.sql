-- Has workers remove the bytes of those uploads of a call that have not become blobs.
create or replace function yoke_private.uploads_discard(p_call yoke_private.tool_calls) returns void
language plpgsql as $$
begin
  insert into yoke_private.blob_trash (path)
  select yoke.blob_path(p_call.tenant_id, u.storage_key) from unnest(p_call.uploads) u (storage_key)
  -- `offset 0` makes it one probe for each upload.
  where not exists (
    select from yoke.blobs b where b.storage_key = u.storage_key and b.tenant_id = p_call.tenant_id offset 0
  )
  on conflict do nothing;
  if found then
    perform yoke_private.wake('trash');
  end if;
end $$;
