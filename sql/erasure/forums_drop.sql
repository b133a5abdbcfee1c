-- Deletes locked forums with their monologues, as each table has declared.
create or replace function yoke_private.forums_drop(p_forum_ids uuid[]) returns void
language plpgsql as $$
declare
  v_scope yoke_private.removal_scope;
begin
  v_scope.forum_ids := p_forum_ids;
  v_scope.join_ids := array(select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids));
  v_scope.conversation_ids := yoke_private.with_monologues(p_forum_ids);
  perform yoke_private.rules_apply('on_forum_delete', v_scope);
  perform yoke_private.wake('heartbeat');
end $$;
