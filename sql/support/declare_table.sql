-- Every table says, in its folder's table_rules.sql, what becomes of its rows. Declaring again replaces the rules.
--
--   p_on_erase          'keep', or statements
--   p_on_forum_delete   'keep', 'cascade' (a foreign key takes them along), or statements
--   p_on_tenant_delete  'keep', 'with_forums' (none is left once they have gone), 'by_tenant_id', or statements
--   p_export            'none', 'by_tenant_id', or a condition on the row `t`, in which $1 is the tenant's id
--
-- Statements are PL/pgSQL, and read `scope`, a yoke_private.removal_scope. Tables take their turn by p_position and
-- then by name, which is the order of their row locks. Messages are at 700, conversations at 710, actors at 800 and
-- blobs at 900, so by default a table goes while all that it may refer to is still there.
create or replace procedure yoke_private.declare_table(
  p_table regclass, p_on_erase text, p_on_forum_delete text, p_on_tenant_delete text, p_export text,
  p_position integer default 500
)
language plpgsql as $$
declare
  v_name text := (pg_identify_object('pg_class'::regclass, p_table, 0)).identity;
  v_condition text := case p_export when 'none' then null when 'by_tenant_id' then 't.tenant_id = $1' else p_export end;
begin
  if num_nulls(p_on_erase, p_on_forum_delete, p_on_tenant_delete, p_export) > 0 then
    raise exception 'a rule of % is null', v_name;
  end if;
  if v_condition is not null then
    -- A misspelt condition fails here, and not at the first export.
    execute format('select from %s t where (%s) limit 0', v_name, v_condition) using ''::text;
  end if;
  delete from yoke_private.table_rules r where r.table_name = v_name;
  insert into yoke_private.table_rules (
    table_name, position, on_erase, on_forum_delete, on_tenant_delete, export_condition
  ) values (
    v_name, p_position,
    yoke_private.rule_compile(v_name, 'on_erase', p_on_erase),
    yoke_private.rule_compile(v_name, 'on_forum_delete', p_on_forum_delete),
    yoke_private.rule_compile(v_name, 'on_tenant_delete', p_on_tenant_delete),
    v_condition
  );
end $$;
