-- Queues briefly for a conversation's lock. SKIP LOCKED alone never gets one that posters hand to each other.
create or replace function yoke_private.await_conversation(p_conversation_id uuid) returns void
language plpgsql set lock_timeout = '200ms' as $$
begin
  perform from yoke.conversations c where c.id = p_conversation_id for no key update;
exception when lock_not_available then
  return;
end $$;
