-- What bridges have done with a forum message.
create or replace function yoke_private.explain_deliveries(p_message yoke.messages) returns setof yoke_private.finding
language sql stable as $$
  select coalesce(d.finished_at, d.created_at), 'delivery',
    format('%s: %s. Attempts: %s.', d.bridge, d.status, d.attempts) || coalesce(' Error: ' || d.error, ''),
    p_message.turn_id, p_message.id
  from yoke.deliveries d
  where d.conversation_id = p_message.conversation_id and d.message_id = p_message.id
    and d.event_type = 'conversation.message.posted'
  order by d.bridge
$$;
