-- Deletes the memories that came from messages which are being erased or deleted.
create or replace function yoke_private.memories_withdraw(p_sources yoke_private.memory_sources[]) returns void
language plpgsql as $$
begin
  if p_sources = '{}' then
    return;
  end if;
  update yoke_private.memory_owners o set forgotten = o.forgotten + 1
  where o.actor_id = any (array(select s.actor_id from unnest(p_sources) s));
  delete from yoke.memories m where m.id = any (array(select s.memory_id from unnest(p_sources) s));
  delete from yoke_private.memory_sources old
  where old.message_id = any (array(select s.message_id from unnest(p_sources) s));
end $$;
