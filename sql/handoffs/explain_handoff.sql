-- The hand-over that gave a turn's input to another agent, or why the one that it asked for has not been made.
create or replace function yoke_private.explain_handoff(p_turn_id uuid, p_join yoke_private.joins)
returns setof yoke_private.finding
language sql stable as $$
  select h.created_at, 'handed_over', format(
    '%s handed the conversation over to %s, which was given this turn''s input to answer.',
    case when h.call_id is null then 'agent_handoff' else 'The agent' end,
    (select i.name from yoke.actor_instances i where i.actor_id = yoke_private.actor_of(h.to_participant_id))
  ), p_turn_id, h.to_participant_id
  from yoke_private.handoffs h where h.forum_id = p_join.forum_id and p_turn_id = any (h.turn_ids)
  union all
  select q.created_at, 'queued', coalesce(
    'The hand-over failed, and will be tried again: ' || q.error,
    'The hand-over is made once the step''s other calls have results, its text is forwarded and the forum is free.'
  ), p_turn_id, null
  from yoke_private.tool_calls c join yoke_private.transfers q on q.call_id = c.id
  where c.turn_id = p_turn_id and c.status <> 'done'
$$;
