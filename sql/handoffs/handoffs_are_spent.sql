-- Whether agents have handed a forum over 8 times within a day, with nobody but agents posting since the first of them.
-- This ends a cycle, also one that goes through timers.
create or replace function yoke_private.handoffs_are_spent(p_forum_id uuid) returns boolean
language plpgsql stable as $$
declare
  v_after_seq integer := (
    select h.after_seq from yoke_private.handoffs h
    where h.forum_id = p_forum_id and h.call_id is not null and h.created_at > yoke_private.now() - interval '24 hours'
    order by h.created_at desc offset 7 limit 1
  );
begin
  return v_after_seq is not null and not exists (
    select from yoke.messages m
    where m.conversation_id = p_forum_id and m.seq > v_after_seq and m.type in ('message', 'reply')
      and (select a.is_agent from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id)) is not true
  );
end $$;
