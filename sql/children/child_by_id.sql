-- No row for a conversation that is not a child.
create or replace function yoke_private.child_by_id(p_id uuid) returns setof yoke_private.children
language sql stable rows 1 as $$
  select * from yoke_private.children c where c.id = p_id limit 1
$$;
