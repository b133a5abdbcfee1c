-- For a migration that drops or renames a table. It takes the qualified name, since the table may be gone already.
create or replace procedure yoke_private.undeclare_table(p_table_name text)
language sql as $$
  select yoke_private.rule_compile(p_table_name, event, 'keep')
  from unnest(array['on_erase', 'on_forum_delete', 'on_tenant_delete']) event;
  delete from yoke_private.table_rules r where r.table_name = p_table_name;
$$;
