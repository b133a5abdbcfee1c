-- Stops all work on those of these forums that still exist, in the order of locks. Each is awaited for p_wait, or with
-- null for the lock_timeout in force.
create or replace function yoke_private.forums_lock(p_forum_ids uuid[], p_wait text) returns void
language plpgsql as $$
declare
  v_usual_wait constant text := current_setting('lock_timeout');
  v_has_delegated boolean;
  v_child_ids uuid[];
begin
  perform set_config('lock_timeout', coalesce(p_wait, v_usual_wait), true);
  perform from yoke.conversations c where c.id = any (p_forum_ids) order by c.id for no key update;
  -- Written as well, for the reason that lock_for_change gives.
  update yoke.conversations c set last_seq = c.last_seq where c.id = any (p_forum_ids);
  select bool_or((yoke_private.lock_monologue(j.id)).has_delegated) into v_has_delegated
  from (
    -- `offset 0` keeps the order from choosing the index.
    select j.id from (select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids) offset 0) j
    order by j.id
  ) j;
  perform set_config('lock_timeout', v_usual_wait, true);

  -- The sub-agents that work for them stop too. Being found only now, they come out of order.
  if v_has_delegated then
    v_child_ids := array(
      select d.child_id from yoke_private.delegations d where d.parent_id = any (p_forum_ids) and d.is_open
      except select unnest(p_forum_ids)
    );
  end if;
  if v_child_ids <> '{}' then
    perform yoke_private.forums_lock(v_child_ids, null);
  end if;
end $$;
