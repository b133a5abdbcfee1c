-- The mirrors, not yet erased, that other conversations hold of these conversations' messages.
create or replace function yoke_private.mirrors_of(p_conversation_ids uuid[]) returns uuid[]
language plpgsql stable as $$
begin
  return array(
    select r.message_id from yoke.message_relations r
    where r.target_message_id = any (array(
      select m.id from yoke.messages m where m.conversation_id = any (p_conversation_ids)
    ))
      and r.relation_type = 'mirror'
      and (
        select m.erased_at is null and m.conversation_id <> all (p_conversation_ids)
        from yoke.messages m where m.id = r.message_id
      )
  );
end $$;
