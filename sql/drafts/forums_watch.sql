-- Keeps each forum claimed as watched for at least 10 more seconds. It never waits, even for another server.
create or replace function yoke_private.forums_watch(p_forum_ids uuid[]) returns void
language plpgsql as $$
declare
  v_lapsing uuid[] := array(
    select distinct id from unnest(p_forum_ids) id
    -- `offset 0` makes it one probe for each forum, where a join could read every watched forum.
    where not exists (
      select from yoke_private.watched_forums w
      where w.forum_id = id and w.until > yoke_private.now() + interval '10 seconds' offset 0
    )
  );
begin
  if v_lapsing = '{}' then
    return;
  end if;
  delete from yoke_private.watched_forums w where w.ctid = any (array(
    select old.ctid from yoke_private.watched_forums old
    where old.forum_id = any (v_lapsing) and old.until < yoke_private.now() for update skip locked
  ));
  insert into yoke_private.watched_forums (tenant_id, forum_id, until)
  select c.tenant_id, c.id, yoke_private.clock() + interval '20 seconds' from yoke.conversations c
  where c.id = any (v_lapsing) and c.join_id is null
  on conflict do nothing;
end $$;
