create or replace function yoke_private.explain_memories(p_step yoke.messages) returns setof yoke_private.finding
language sql stable as $$
  select p_step.created_at, 'memories',
    format('Memories of the requester that the step was shown: %s.', p_step.trace #>> '{personal,shown}'),
    p_step.turn_id, p_step.id
  where p_step.trace -> 'personal' ? 'shown'
$$;
