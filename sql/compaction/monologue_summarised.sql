-- The entries of a compacted monologue that went into its successor's summary, rather than being carried over.
create or replace function yoke_private.monologue_summarised(p_monologue_id uuid, p_actor_id uuid) returns json
language sql stable as $$
  select coalesce(json_agg(yoke_private.monologue_entry(m, agent.id) order by m.seq), '[]')
  from yoke.messages m, yoke_private.agent_participant(p_monologue_id, p_actor_id) agent
  where m.conversation_id = p_monologue_id and m.erased_at is null
    and not exists (select from yoke.messages copy where copy.source_message_id = m.id and copy.in_monologue)
$$;
