create or replace function yoke.key_list(tenant_id text) returns setof yoke.keys
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke.keys k where k.tenant_id = key_list.tenant_id order by k.id
$$;

comment on function yoke.key_list is 'A tenant''s keys, revoked ones too, oldest first.';
call yoke_private.allow('app', 'yoke.key_list');
