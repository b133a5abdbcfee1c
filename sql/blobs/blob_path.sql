-- A long id is cut into folders, each but the last ending in a dash, so that no tenant's prefix begins another's.
create or replace function yoke.blob_path(tenant_id text, storage_key text) returns text
language sql stable strict security definer set search_path = pg_catalog, pg_temp as $$
  select 'tenants/' || regexp_replace(encode(convert_to(tenant_id, 'UTF8'), 'hex'), '.{200}(?!$)', '\&-/', 'g')
    || '/' || storage_key
$$;

comment on function yoke.blob_path is
  'Where a blob''s bytes belong: the object''s key in the bucket, or the file''s path in the storage folder.';
call yoke_private.allow('app', 'yoke.blob_path');
