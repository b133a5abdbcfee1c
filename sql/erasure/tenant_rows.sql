-- Every row that an export of a tenant holds, table by table. It is stable, so all are from one snapshot.
create or replace function yoke_private.tenant_rows(p_tenant_id text) returns table (table_name text, data jsonb)
language plpgsql stable as $$
declare
  v_rule yoke_private.table_rules;
begin
  perform yoke_private.check_name('tenant_id', p_tenant_id);
  for v_rule in select * from yoke_private.rules_in_order() loop
    continue when v_rule.export_condition is null;
    return query execute
      format('select $2, to_jsonb(t.*) from %s t where (%s)', v_rule.table_name, v_rule.export_condition)
      using p_tenant_id, v_rule.table_name;
  end loop;
end $$;
