-- Gives a blob's conversion, if it has one. Use keeps it for another 30 days, with at most one write a day.
create or replace function yoke_private.conversion_get(p_tenant_id text, p_blob_id uuid)
returns table (media_type text, data bytea, text text, note text)
language plpgsql as $$
begin
  update yoke_private.conversions c set expires_at = yoke_private.now() + interval '30 days'
  where (c.blob_id, c.tenant_id) = (
    select used.blob_id, used.tenant_id from yoke_private.conversions used
    where used.blob_id = p_blob_id and used.tenant_id = p_tenant_id and used.is_final
      and used.expires_at < yoke_private.now() + interval '29 days'
    for no key update skip locked
  );
  return query select c.media_type, c.data, c.text, c.note from yoke_private.conversions c
    where c.blob_id = p_blob_id and c.tenant_id = p_tenant_id and c.expires_at > yoke_private.now();
end $$;

call yoke_private.pin_plans('yoke_private.conversion_get');
