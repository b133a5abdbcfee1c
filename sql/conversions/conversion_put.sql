-- Stores a conversion, unless another worker's stands, or the blob is gone or being erased.
create or replace function yoke_private.conversion_put(
  p_tenant_id text, p_blob_id uuid, p_is_final boolean,
  p_media_type text default null, p_data bytea default null, p_text text default null, p_note text default null
) returns void
language plpgsql as $$
begin
  insert into yoke_private.conversions as c (tenant_id, blob_id, media_type, data, text, note, is_final, expires_at)
  select b.tenant_id, b.id, p_media_type, p_data, p_text, p_note, p_is_final,
    yoke_private.now() + case when p_is_final then interval '30 days' else interval '1 hour' end
  from yoke.blobs b where b.id = p_blob_id and b.tenant_id = p_tenant_id
  for key share skip locked
  on conflict (blob_id, tenant_id) do update
    set (media_type, data, text, note, is_final, expires_at)
      = (excluded.media_type, excluded.data, excluded.text, excluded.note, excluded.is_final, excluded.expires_at)
    where not c.is_final;
end $$;

call yoke_private.pin_plans('yoke_private.conversion_put');
