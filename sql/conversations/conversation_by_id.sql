-- See yoke_private.join_by_id.
create or replace function yoke_private.conversation_by_id(p_id uuid) returns setof yoke.conversations
language sql stable rows 1 as $$
  select * from yoke.conversations c where c.id = p_id limit 1
$$;
