-- See yoke_private.join_by_id.
create or replace function yoke_private.live_turn_by_id(p_id uuid) returns setof yoke_private.live_turns
language sql stable rows 1 as $$
  select * from yoke_private.live_turns t where t.id = p_id limit 1
$$;
