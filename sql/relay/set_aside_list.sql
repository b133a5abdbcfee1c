create or replace function yoke.set_aside_list(
  tenant_id text, after_id bigint default null, max_rows integer default 100
) returns setof yoke.set_aside
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  -- `offset 0` finds the few rows that are set aside first, where the order would walk the whole outbox by id.
  return query select * from (select * from yoke.set_aside s where s.tenant_id = tenant_id offset 0) s
    where s.id > coalesce(after_id, 0) order by s.id limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.set_aside_list is
  'A page of a tenant''s rows of yoke.set_aside, oldest first.';
call yoke_private.allow('app', 'yoke.set_aside_list');
call yoke_private.pin_plans('yoke.set_aside_list');
