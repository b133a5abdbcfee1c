-- The message that this one replies to, edits or reacts to: the first, if there are several.
create or replace function yoke_private.target_of(p_message_id uuid) returns table (id uuid)
language sql stable rows 1 as $$
  select r.target_message_id from yoke.message_relations r
  where r.message_id = p_message_id and r.relation_type <> 'mirror'
  order by r.relation_type, r.target_message_id limit 1
$$;
