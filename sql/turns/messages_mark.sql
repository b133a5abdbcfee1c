-- Adds to the trace of monologue messages, and has workers read those monologues again.
-- The current monologue is locked.
create or replace function yoke_private.messages_mark(p_message_ids uuid[], p_mark jsonb) returns void
language plpgsql as $$
begin
  with marked as (
    update yoke.messages m set trace = coalesce(m.trace, '{}') || p_mark where m.id = any (p_message_ids)
    returning m.conversation_id
  )
  update yoke.conversations c set erasures = c.erasures + 1
  where c.id = any (array(select conversation_id from marked));
end $$;
