-- Deletes a memory. False if there was none with this key.
create or replace function yoke_private.memory_remove(p_tenant_id text, p_actor_id uuid, p_key text, p_writer text)
returns boolean
language plpgsql as $$
declare
  v_memory yoke.memories := yoke_private.memory_lock(p_tenant_id, p_actor_id, p_key, p_writer);
begin
  if v_memory.id is null then
    return false;
  end if;
  delete from yoke.memories m where m.id = v_memory.id;
  update yoke_private.memory_owners o set forgotten = o.forgotten + 1 where o.actor_id = p_actor_id;
  return true;
end $$;
