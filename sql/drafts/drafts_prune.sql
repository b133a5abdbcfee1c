-- Deletes the drafts of steps that are over, and the claims of servers that have stopped watching.
create or replace function yoke_private.drafts_prune() returns void
language plpgsql as $$
begin
  delete from yoke_private.draft_chunks c where c.ctid = any (array(
    select old.ctid from yoke_private.draft_chunks old
    where (old.turn_id, old.fence, old.steps) in (
      select d.turn_id, d.fence, d.steps from (select distinct turn_id, fence, steps from yoke_private.draft_chunks) d
      where (
        select t.fence = d.fence and t.steps = d.steps from yoke_private.live_turns t where t.id = d.turn_id
      ) is not true
    )
    for update of old skip locked
  ));
  delete from yoke_private.watched_forums w where w.ctid = any (array(
    select old.ctid from yoke_private.watched_forums old where old.until < yoke_private.now() for update skip locked
  ));
end $$;
