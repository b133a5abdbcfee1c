-- How many conversations are above this one: none for a forum.
create or replace function yoke_private.child_depth(p_conversation_id uuid) returns integer
language plpgsql stable as $$
declare
  v_parent_id uuid := (select c.parent_id from yoke_private.child_by_id(p_conversation_id) c);
begin
  return case when v_parent_id is null then 0 else 1 + yoke_private.child_depth(v_parent_id) end;
end $$;
