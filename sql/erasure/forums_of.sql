-- The forums that these messages belong to, directly or through a monologue.
create or replace function yoke_private.forums_of(p_message_ids uuid[]) returns uuid[]
language plpgsql stable as $$
begin
  return array(
    select distinct coalesce((select j.forum_id from yoke_private.joins j where j.id = c.join_id), c.id)
    from yoke.conversations c
    where c.id = any (array(select m.conversation_id from yoke.messages m where m.id = any (p_message_ids)))
  );
end $$;
