-- The tables' rules, in the order in which they apply.
create or replace function yoke_private.rules_in_order() returns setof yoke_private.table_rules
language plpgsql stable as $$
begin
  return query select * from yoke_private.table_rules r order by r.position, r.table_name collate "C";
  -- A schema that was copied without its rows must not report as removed what is still there.
  if not found then
    raise exception 'yoke_private.table_rules is empty, so Yoke cannot tell what its tables hold'
      using hint = 'Restore its rows from a database that `yoke migrate` made.';
  end if;
end $$;
