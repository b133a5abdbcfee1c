-- A table that has declared nothing is not forgotten when a tenant is deleted.
create or replace function yoke_private.undeclared_rows_delete(p_tenant_id text) returns void
language plpgsql as $$
declare
  v_table_name text;
begin
  for v_table_name in select u.table_name from yoke_private.undeclared_tables() u where u.has_tenant_id order by 1 loop
    begin
      execute format('delete from %s where tenant_id = $1', v_table_name) using p_tenant_id;
    exception when undefined_table then
      null; -- An upgrade has just dropped it.
    end;
  end loop;
end $$;
