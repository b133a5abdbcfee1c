-- Locks a person's memories, and gives the one with this key, or null. Only the app may change what the app wrote:
-- an agent does what the person tells it to.
create or replace function yoke_private.memory_lock(p_tenant_id text, p_actor_id uuid, p_key text, p_writer text)
returns yoke.memories
language plpgsql as $$
declare
  v_memory yoke.memories;
begin
  perform yoke_private.check_name('key', p_key);
  insert into yoke_private.memory_owners (actor_id, tenant_id) values (p_actor_id, p_tenant_id) on conflict do nothing;
  -- A write, so that a transaction at repeatable read fails rather than counts from an old snapshot.
  update yoke_private.memory_owners o set forgotten = o.forgotten where o.actor_id = p_actor_id;
  select * into v_memory from yoke.memories m where m.actor_id = p_actor_id and m.key = p_key;
  if v_memory.written_by = 'app' and p_writer <> 'app' then
    raise exception 'only the app can change the memory %', to_json(p_key) using errcode = 'YK403';
  end if;
  return v_memory;
end $$;
