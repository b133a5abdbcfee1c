-- See yoke_private.join_by_id.
create or replace function yoke_private.message_by_id(p_id uuid) returns setof yoke.messages
language sql stable rows 1 as $$
  select * from yoke.messages m where m.id = p_id limit 1
$$;
