-- The tables that have not called yoke_private.declare_table. There should be none.
create or replace function yoke_private.undeclared_tables() returns table (table_name text, has_tenant_id boolean)
language sql stable as $$
  select t.name, exists (select from pg_attribute a where a.attrelid = c.oid and a.attname = 'tenant_id')
  from pg_class c, format('%s.%I', c.relnamespace::regnamespace, c.relname) t (name)
  where c.relnamespace in ('yoke'::regnamespace, 'yoke_private'::regnamespace)
    and c.relkind in ('r', 'p') and not c.relispartition
    and not exists (select from yoke_private.table_rules r where r.table_name = t.name)
$$;
