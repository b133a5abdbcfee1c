export const transient = "yoke_private.conversions";
export const insert = `
  insert into yoke_private.conversions (tenant_id, blob_id, text, is_final, expires_at)
  select b.tenant_id, b.id, 'converted', true, 'infinity' from call join yoke.blobs b using (tenant_id)
  on conflict do nothing`;
