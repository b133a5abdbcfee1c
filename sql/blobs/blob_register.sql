create or replace function yoke.blob_register(
  tenant_id text, mime_type text, size_bytes bigint, sha256 text, storage_key text,
  filename text default null, width integer default null, height integer default null, duration_ms integer default null,
  metadata jsonb default '{}', uploader_actor_id uuid default null
) returns setof yoke.blobs rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_refusal text := case
    when yoke_private.check_name('mime_type', mime_type) collate "C" !~ '^[\w.+-]+/[\w.+-]+( *;[ -~]*)?$'
      then 'mime_type must look like image/png'
    when size_bytes is null or size_bytes < 0 then 'size_bytes must be zero or more'
    when sha256 is null or sha256 !~* '^[0-9a-f]{64}$' then 'sha256 must be 64 hexadecimal digits'
    when yoke_private.check_name('storage_key', storage_key) ~ '(^|/)\.{0,2}(/|$)|[\\[:cntrl:]]'
      then 'storage_key must be a relative path without empty, "." or ".." segments, backslashes or control characters'
    when least(width, height, duration_ms) < 0 then 'width, height and duration_ms must be zero or more'
  end;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  end if;
  if octet_length(filename) > 1024 then
    raise exception 'filename is % bytes long; the limit is 1024', octet_length(filename) using errcode = 'YK413';
  end if;
  if uploader_actor_id is not null and not exists (
    select from yoke.actors a where a.id = uploader_actor_id and a.tenant_id = tenant_id
  ) then
    raise exception 'actor % was not found', uploader_actor_id using errcode = 'YK404';
  end if;
  return query
    insert into yoke.blobs as b (
      tenant_id, mime_type, size_bytes, sha256, storage_key, filename, width, height, duration_ms, metadata,
      uploader_actor_id
    ) values (
      yoke_private.check_name('tenant_id', tenant_id), mime_type, size_bytes, lower(sha256), storage_key, filename,
      width, height, duration_ms, yoke_private.check_object('metadata', coalesce(metadata, '{}')), uploader_actor_id
    )
    on conflict do nothing returning b.*;
  if found then
    return;
  end if;
  return query select * from yoke.blobs b
    where b.tenant_id = tenant_id and b.storage_key = storage_key and b.sha256 = lower(sha256)
      and b.size_bytes = size_bytes;
  if not found then
    raise exception 'storage_key % already names a blob with other content', quote_literal(storage_key)
      using errcode = 'YK409';
  end if;
end $$;

comment on function yoke.blob_register is
  'Records a file whose bytes the caller uploads itself, at storage_key below the tenant''s prefix. '
  'Registering it again returns the same blob.';
call yoke_private.allow('app', 'yoke.blob_register');
call yoke_private.pin_plans('yoke.blob_register');
