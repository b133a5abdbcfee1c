-- The agent's stint in one of its monologues, current or compacted.
create or replace function yoke_private.agent_participant(p_monologue_id uuid, p_actor_id uuid) returns table (id uuid)
language sql stable rows 1 as $$
  select p.id from yoke.participants p where p.actor_id = p_actor_id and p.conversation_id = p_monologue_id limit 1
$$;
