-- These forums, and every monologue that they have had.
create or replace function yoke_private.with_monologues(p_forum_ids uuid[]) returns uuid[]
language plpgsql stable as $$
begin
  return p_forum_ids || array(
    select c.id from yoke.conversations c
    where c.join_id = any (array(select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids)))
  );
end $$;
