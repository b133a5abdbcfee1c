-- Stops all work on those of these forums that still exist, in the order of locks. Each is awaited for p_wait, or with
-- null for the lock_timeout in force.
create or replace function yoke_private.forums_lock(p_forum_ids uuid[], p_wait text) returns void
language plpgsql as $$
declare
  v_usual_wait constant text := current_setting('lock_timeout');
begin
  perform set_config('lock_timeout', coalesce(p_wait, v_usual_wait), true);
  perform from yoke.conversations c where c.id = any (p_forum_ids) order by c.id for no key update;
  -- Written as well, for the reason that lock_for_change gives.
  update yoke.conversations c set last_seq = c.last_seq where c.id = any (p_forum_ids);
  perform yoke_private.lock_monologue(j.id)
  from (
    -- `offset 0` keeps the order from choosing the index.
    select j.id from (select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids) offset 0) j
    order by j.id
  ) j;
  perform set_config('lock_timeout', v_usual_wait, true);
end $$;
