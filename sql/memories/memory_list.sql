create or replace function yoke.memory_list(
  tenant_id text, actor_id uuid, before_id uuid default null, max_rows integer default 100
) returns setof yoke.memories
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_reader text := yoke_private.check_memory_owner(tenant_id, actor_id);
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  -- `offset 0` has it read the person's few rows, and not walk everyone's in the order of their ids.
  return query select m.* from (select * from yoke.memories own where own.actor_id = actor_id offset 0) m
    where m.id < before_id and (v_reader = 'app' or m.written_by <> 'app')
    order by m.id desc limit max_rows;
end $$;

comment on function yoke.memory_list is
  'A page of a person''s memories, newest first. A member does not get those that the app wrote.';
call yoke_private.allow('member', 'yoke.memory_list');
call yoke_private.pin_plans('yoke.memory_list');
