-- Deletes locked forums with their monologues. Foreign keys take along all that is not named here.
create or replace function yoke_private.forums_drop(p_forum_ids uuid[]) returns void
language plpgsql as $$
declare
  v_join_ids uuid[] := array(select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids));
  v_ids uuid[] := p_forum_ids || array(select c.id from yoke.conversations c where c.join_id = any (v_join_ids));
  v_blob_ids uuid[] := array(
    select distinct u.blob_id
    from yoke.messages m join yoke_private.blob_uses u on u.message_id = m.id where m.conversation_id = any (v_ids)
  );
begin
  -- `is true` makes it one pass with a hash, where a join would compare every row with every id.
  delete from yoke_private.outbox o where (o.join_id in (select unnest(v_join_ids))) is true;
  delete from yoke_private.live_turns t where t.monologue_id = any (v_ids);
  delete from yoke_private.ended_turns t where t.join_id = any (v_join_ids);
  delete from yoke_private.subscriptions s where s.only_conversation_id = any (v_ids);
  delete from yoke_private.unpulled_events e where e.conversation_id = any (v_ids);
  delete from yoke_private.deliveries d where d.conversation_id = any (v_ids);
  delete from yoke_private.draft_chunks d where d.forum_id = any (p_forum_ids);
  delete from yoke_private.watched_forums w where w.forum_id = any (p_forum_ids);
  delete from yoke.stream s where s.conversation_id = any (v_ids);
  delete from yoke.messages m where m.conversation_id = any (v_ids);
  delete from yoke.conversations c where c.id = any (v_ids);
  perform yoke_private.blobs_release(v_blob_ids);
  perform yoke_private.wake('heartbeat');
end $$;
