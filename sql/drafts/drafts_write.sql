-- Stores the next chunk of each of a worker's drafts, and returns the drafts that someone is watching.
-- Position 0 replaces the turn's earlier draft. A chunk without text only asks whether anyone is watching.
create or replace function yoke_private.drafts_write(p_chunks jsonb) returns uuid[]
language plpgsql set lock_timeout = '1s' as $$
declare
  v_chunks yoke_private.draft_chunks[] := array(
    select c from jsonb_populate_recordset(null::yoke_private.draft_chunks, p_chunks) c
    where (select t.fence = c.fence and t.steps = c.steps from yoke_private.live_turns t where t.id = c.turn_id)
  );
begin
  delete from yoke_private.draft_chunks old
  where old.turn_id = any (array(select c.turn_id from unnest(v_chunks) c where c.position = 0));
  v_chunks := array(
    select c from unnest(v_chunks) c
    -- `offset 0` makes it one probe for each chunk, where a join could read every watched forum.
    where exists (
      select from yoke_private.watched_forums w where w.forum_id = c.forum_id and w.until > yoke_private.now() offset 0
    )
  );
  insert into yoke_private.draft_chunks select * from unnest(v_chunks) c where c.text <> '';
  return array(select c.draft_id from unnest(v_chunks) c);
end $$;

call yoke_private.pin_plans('yoke_private.drafts_write');
