-- Locks all that an erasure reaches, and returns it. Until then workers can make more copies, so it looks again.
create or replace function yoke_private.erasure_lock(p_message_ids uuid[], p_forum_wait text) returns uuid[]
language plpgsql as $$
declare
  v_locked uuid[] := '{}';
  v_reached uuid[];
begin
  loop
    v_reached := yoke_private.erasure_reach(p_message_ids);
    exit when not exists (select unnest(v_reached) except select unnest(v_locked));
    -- A forum that is found later comes out of order.
    perform yoke_private.forums_lock(
      yoke_private.forums_of(v_reached), case when v_locked = '{}' then p_forum_wait end
    );
    perform from yoke.messages m where m.id = any (v_reached) for update;
    v_locked := v_reached;
  end loop;
  return v_reached;
end $$;
