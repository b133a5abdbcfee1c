-- Every function, table and view of Yoke, with the privilege that using it takes and the level that has it.
create or replace view yoke_private.access_objects as
select o.name, o.target, o.privilege, coalesce(r.level, 'owner') as level
from (
  select n.nspname || '.' || p.proname as name, 'execute' as privilege,
    format('routine %I.%I(%s)', n.nspname, p.proname, pg_get_function_identity_arguments(p.oid)) as target
  from pg_proc p join pg_namespace n on n.oid = p.pronamespace
  where n.nspname in ('yoke', 'yoke_private')
  union all
  select n.nspname || '.' || c.relname, 'select', format('table %I.%I', n.nspname, c.relname)
  from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where n.nspname in ('yoke', 'yoke_private') and c.relkind in ('r', 'v')
) o
left join yoke_private.access_rules r on r.object = o.name;
