-- Locks all that an erasure reaches, and returns it. Until then workers can make more copies, so it looks again.
create or replace function yoke_private.erasure_lock(p_tenant_id text, p_message_ids uuid[]) returns uuid[]
language plpgsql as $$
declare
  v_locked uuid[] := '{}';
  v_reached uuid[];
begin
  loop
    v_reached := yoke_private.erasure_reach(p_message_ids);
    exit when not exists (select unnest(v_reached) except select unnest(v_locked));
    perform yoke_private.lock_forum(p_tenant_id, forum.id) from (
      select distinct coalesce((select j.forum_id from yoke_private.joins j where j.id = c.join_id), c.id) as id
      from yoke.conversations c
      where c.id = any (array(select m.conversation_id from yoke.messages m where m.id = any (v_reached)))
      order by 1
    ) forum;
    perform from yoke.messages m where m.id = any (v_reached) for update;
    v_locked := v_reached;
  end loop;
  return v_reached;
end $$;
