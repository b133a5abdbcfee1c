create or replace function yoke.key_create(tenant_id text, name text default null)
returns table (id uuid, key text) rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  key := yoke_private.new_secret('yoke_key_');
  insert into yoke_private.api_keys as k (tenant_id, name, hint, secret_hash)
  values (
    yoke_private.check_name('tenant_id', tenant_id),
    case when name is not null then yoke_private.check_name('name', name) end,
    left(key, 15), sha256(convert_to(key, 'utf8'))
  )
  returning k.id into id;
  return next;
end $$;

comment on function yoke.key_create is 'Makes a key that opens the whole tenant over HTTP. It cannot be read again.';
call yoke_private.allow('app', 'yoke.key_create');
