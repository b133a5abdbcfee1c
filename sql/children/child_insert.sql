-- Creates a child, or returns null if that would be more than 3 deep. The caller holds the parent, or one of its
-- monologues, so that a deletion either finds the child or comes first.
create or replace function yoke_private.child_insert(p_parent yoke.conversations, p_key text, p_metadata jsonb)
returns yoke.conversations
language plpgsql as $$
declare
  v_child yoke.conversations;
begin
  insert into yoke.conversations as c (tenant_id, metadata)
  select p_parent.tenant_id, p_metadata where yoke_private.child_depth(p_parent.id) < 3
  returning c.* into v_child;
  if found then
    insert into yoke_private.children (id, tenant_id, parent_id, root_id, key) values (
      v_child.id, p_parent.tenant_id, p_parent.id,
      coalesce((select c.root_id from yoke_private.child_by_id(p_parent.id) c), p_parent.id), p_key
    );
    v_child.key := p_key;
  end if;
  return v_child;
end $$;
