-- Does what each table has declared for an event: 'on_erase', 'on_forum_delete' or 'on_tenant_delete'.
create or replace function yoke_private.rules_apply(p_event text, p_scope yoke_private.removal_scope) returns void
language plpgsql as $$
declare
  v_table_name text;
  v_rule text;
begin
  for v_table_name, v_rule in
    select r.table_name, case p_event
      when 'on_erase' then r.on_erase
      when 'on_forum_delete' then r.on_forum_delete
      when 'on_tenant_delete' then r.on_tenant_delete
    end
    from yoke_private.rules_in_order() with ordinality r order by r.ordinality
  loop
    if v_rule = 'custom' then
      execute format('select * from %s($1)', yoke_private.rule_function(v_table_name, p_event))
      into p_scope using p_scope;
    elsif v_rule = 'by_tenant_id' then
      execute format('delete from %s where tenant_id = $1', v_table_name) using p_scope.tenant_id;
    end if;
  end loop;
end $$;
