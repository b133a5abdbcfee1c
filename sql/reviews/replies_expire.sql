-- Gives up held replies that are past their deadline, and ends their turns. True if there may be more.
create or replace function yoke_private.replies_expire(p_max integer default 200, p_skip integer default 0)
returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due record;
  v_expired integer := 0;
begin
  for v_due in
    select r.id, r.turn_id from (
      select r.id, r.turn_id from yoke_private.reviews r where r.due_at <= yoke_private.now()
      order by r.due_at offset p_skip
    ) r, lateral (
      select from yoke.conversations m
      where m.id = (select t.monologue_id from yoke_private.live_turns t where t.id = r.turn_id)
      for no key update skip locked
    ) monologue
    limit p_max
  loop
    -- Someone may have decided just before the lock was taken.
    continue when (select r.due_at from yoke_private.reviews r where r.id = v_due.id) is null;
    perform yoke_private.reply_drop(v_due.turn_id, 'expired', null);
    perform yoke_private.turn_stop(t, 'cancelled', null, null) from yoke_private.live_turn_by_id(v_due.turn_id) t;
    v_expired := v_expired + 1;
  end loop;
  return v_expired = p_max;
end $$;

call yoke_private.pin_plans('yoke_private.replies_expire');
