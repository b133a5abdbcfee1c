-- Stores a memory in place of the one with its key. The first of p_source_ids is the one that its row shows.
-- The app has an allowance of its own, so that nothing a person says or does can use it up.
create or replace function yoke_private.memory_write(
  p_tenant_id text, p_actor_id uuid, p_key text, p_text text, p_writer text, p_source_ids uuid[], p_turn_id uuid
) returns yoke.memories
language plpgsql as $$
declare
  v_most constant integer := 100;
  v_memory yoke.memories;
begin
  if p_text is null or p_text !~ '\S' then
    raise exception 'text must not be blank' using errcode = 'YK400';
  elsif length(p_text) > 1000 then
    raise exception 'text is % characters long; the limit is 1000', length(p_text) using errcode = 'YK413';
  end if;
  -- An erasure that is under way ends first, and one that begins later finds the memory.
  perform from yoke.messages m where m.id = any (p_source_ids) for key share;
  if cardinality(p_source_ids) > (
    select count(*) from yoke.messages m where m.id = any (p_source_ids) and m.erased_at is null
  ) then
    raise exception 'the message that this memory would come from has been erased' using errcode = 'YK409';
  end if;

  v_memory := yoke_private.memory_lock(p_tenant_id, p_actor_id, p_key, p_writer);
  if v_memory.text is distinct from p_text or (p_writer = 'app' and v_memory.written_by <> 'app') then
    delete from yoke.memories m where m.id = v_memory.id;
    if v_most <= (
      select count(*) from yoke.memories m where m.actor_id = p_actor_id and (m.written_by = 'app') = (p_writer = 'app')
    ) then
      raise exception 'this person has % memories, which is the limit: delete or replace one', v_most
        using errcode = 'YK413';
    end if;
    insert into yoke.memories (tenant_id, actor_id, key, text, written_by, source_message_id, turn_id)
    values (p_tenant_id, p_actor_id, p_key, p_text, p_writer, p_source_ids[1], p_turn_id) returning * into v_memory;
  end if;
  insert into yoke_private.memory_sources (message_id, memory_id, tenant_id, actor_id, conversation_id)
  select m.id, v_memory.id, p_tenant_id, p_actor_id, m.conversation_id
  from yoke.messages m where m.id = any (p_source_ids) on conflict do nothing;
  return v_memory;
end $$;
