-- Deletes forums with their children, and erases the mirrors that others hold of them. Call it through removal_run.
create or replace function yoke_private.forums_delete_attempt(p_tenant_id text, p_forum_ids uuid[], p_forum_wait text)
returns void
language plpgsql as $$
declare
  v_forum_ids uuid[] := yoke_private.with_children(p_forum_ids);
  v_mirror_ids uuid[] := yoke_private.mirrors_of(yoke_private.with_monologues(v_forum_ids));
  -- One of them may be waiting for its child's answer.
  v_parent_ids uuid[] := array(select c.parent_id from yoke_private.children c where c.id = any (p_forum_ids));
  v_ids uuid[];
begin
  perform yoke_private.forums_lock(
    v_forum_ids || v_parent_ids || yoke_private.forums_of(yoke_private.erasure_reach(v_mirror_ids)), p_forum_wait
  );
  -- Another deletion may have come first.
  perform yoke_private.find_conversation(p_tenant_id, id) from unnest(p_forum_ids) id;
  v_forum_ids := yoke_private.children_lock(v_forum_ids);
  v_ids := yoke_private.with_monologues(v_forum_ids);
  -- No more mirrors can be posted from here on.
  perform from yoke.messages m where m.conversation_id = any (v_ids) for update;
  v_mirror_ids := yoke_private.mirrors_of(v_ids);
  if v_mirror_ids <> '{}' then
    perform yoke_private.erase_attempt(p_tenant_id, v_mirror_ids, null);
  end if;
  perform yoke_private.forums_drop(v_forum_ids);
end $$;
