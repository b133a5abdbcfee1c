create or replace function yoke.tenant_delete(tenant_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.removal_run(
    'yoke_private.tenant_delete_attempt', yoke_private.check_name('tenant_id', tenant_id), null
  );
end $$;

comment on function yoke.tenant_delete is 'Deletes everything that Yoke holds for a tenant.';
call yoke_private.allow('app', 'yoke.tenant_delete');
call yoke_private.pin_plans('yoke.tenant_delete');
