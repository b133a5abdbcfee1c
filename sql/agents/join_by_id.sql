-- The planner inlines a lookup by id. Its `limit 1` keeps it one index probe for each outer row, where a plain join
-- could be turned round to scan this table.
create or replace function yoke_private.join_by_id(p_id uuid) returns setof yoke_private.joins
language sql stable rows 1 as $$
  select * from yoke_private.joins j where j.id = p_id limit 1
$$;
