-- A child's conversation as callers get it, with the key that it has within its parent.
create or replace function yoke_private.child_row(p_id uuid) returns yoke.conversations
language plpgsql stable as $$
declare
  v_row yoke.conversations := (select c from yoke.conversations c where c.id = p_id);
begin
  v_row.key := (select c.key from yoke_private.child_by_id(p_id) c);
  return v_row;
end $$;
