-- These conversations and all that are below them, each once.
create or replace function yoke_private.with_children(p_conversation_ids uuid[]) returns uuid[]
language plpgsql stable as $$
begin
  return array(
    with recursive tree (id) as (
      select unnest(p_conversation_ids)
      union
      select c.id from tree t join yoke_private.children c on c.parent_id = t.id
    )
    select t.id from tree t
  );
end $$;
