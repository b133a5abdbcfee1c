-- Stops all work on a forum until commit, its sub-agents' too.
-- Whoever needs both takes the forum first, then monologues.
create or replace function yoke_private.lock_forum(p_tenant_id text, p_forum_id uuid) returns void
language plpgsql as $$
declare
  v_has_delegated boolean;
begin
  perform yoke_private.lock_for_change(p_tenant_id, p_forum_id);
  select bool_or((yoke_private.lock_monologue(j.id)).has_delegated) into v_has_delegated
  from (select j.id from yoke_private.joins j where j.forum_id = p_forum_id order by j.id) j;
  if v_has_delegated then
    perform yoke_private.lock_forum(p_tenant_id, d.child_id)
    from yoke_private.delegations d where d.parent_id = p_forum_id and d.is_open order by d.child_id;
  end if;
end $$;
