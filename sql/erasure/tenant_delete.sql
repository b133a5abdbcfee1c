create or replace function yoke.tenant_delete(tenant_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_forum_ids uuid[] := array(
    select c.id from yoke.conversations c where c.tenant_id = tenant_id and c.join_id is null order by c.id
  );
  v_scope yoke_private.removal_scope;
  v_table_name text;
begin
  perform yoke_private.check_name('tenant_id', tenant_id);
  perform yoke_private.lock_forum(tenant_id, id) from unnest(v_forum_ids) id;
  perform yoke_private.forums_drop(v_forum_ids);
  v_scope.tenant_id := tenant_id;
  perform yoke_private.rules_apply('on_tenant_delete', v_scope);
  -- A table that has declared nothing is not forgotten.
  for v_table_name in select u.table_name from yoke_private.undeclared_tables() u where u.has_tenant_id order by 1 loop
    begin
      execute format('delete from %s where tenant_id = $1', v_table_name) using tenant_id;
    exception when undefined_table then
      null; -- An upgrade has just dropped it.
    end;
  end loop;
end $$;

comment on function yoke.tenant_delete is 'Deletes everything that Yoke holds for a tenant.';
call yoke_private.allow('app', 'yoke.tenant_delete');
call yoke_private.pin_plans('yoke.tenant_delete');
