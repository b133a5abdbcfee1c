-- Creates a child, or returns null if that would be more than 3 deep. The caller holds the parent, or one of its
-- monologues, so that a deletion either finds the child or comes first.
create or replace function yoke_private.child_insert(p_parent yoke.conversations, p_key text, p_metadata jsonb)
returns yoke.conversations
language plpgsql as $$
declare
  v_child yoke.conversations;
begin
  insert into yoke.conversations as c (tenant_id, parent_id, root_id, key, metadata)
  select p_parent.tenant_id, p_parent.id, coalesce(p_parent.root_id, p_parent.id), p_key, p_metadata
  where yoke_private.child_depth(p_parent.id) < 3
  returning c.* into v_child;
  return v_child;
end $$;
