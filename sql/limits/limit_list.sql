create or replace function yoke.limit_list(tenant_id text default null) returns table (name text, value integer)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select n, yoke_private.limit_value(tenant_id, n) from jsonb_object_keys(yoke_private.limit_defaults()) n order by n
$$;

comment on function yoke.limit_list is
  'The limits on each actor''s tokens in a tenant, or else in the tenants that have none of their own.';
call yoke_private.allow('app', 'yoke.limit_list');
