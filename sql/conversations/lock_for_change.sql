-- For a change of who takes part. Writing the row, rather than only locking it, makes a REPEATABLE READ post
-- whose snapshot misses the change fail with 40001 instead of passing an agent by.
create or replace function yoke_private.lock_for_change(p_tenant_id text, p_conversation_id uuid)
returns yoke.conversations
language plpgsql as $$
begin
  update yoke.conversations c set last_seq = c.last_seq where c.id = p_conversation_id and c.tenant_id = p_tenant_id;
  return yoke_private.find_conversation(p_tenant_id, p_conversation_id);
end $$;
