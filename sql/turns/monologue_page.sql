-- The first entries of a range, up to the one that passes p_max_bytes. With p_summarised, only those of a compacted
-- monologue that went into its successor's summary, rather than being carried over.
create or replace function yoke_private.monologue_page(
  p_monologue_id uuid, p_actor_id uuid, p_after_seq integer, p_last_seq integer, p_summarised boolean,
  p_max_bytes integer default 1000000
) returns json
language plpgsql stable as $$
declare
  v_agent_id uuid := (select agent.id from yoke_private.agent_participant(p_monologue_id, p_actor_id) agent);
  v_message yoke.messages;
  v_entry text;
  v_entries text[] := '{}';
  v_bytes integer := 0;
begin
  for v_message in
    select * from yoke.messages m
    where m.conversation_id = p_monologue_id and m.seq > p_after_seq and m.seq <= p_last_seq
    order by m.seq
  loop
    if p_summarised then
      continue when v_message.erased_at is not null
        or exists (select from yoke.messages copy where copy.source_message_id = v_message.id and copy.in_monologue);
    end if;
    v_entry := yoke_private.monologue_entry(v_message, v_agent_id);
    v_entries := array_append(v_entries, v_entry);
    v_bytes := v_bytes + octet_length(v_entry);
    exit when v_bytes > p_max_bytes;
  end loop;
  return '[' || array_to_string(v_entries, ',') || ']';
end $$;
