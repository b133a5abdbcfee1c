-- What became of the text that an agent wrote in its monologue.
create or replace function yoke_private.explain_text(p_message yoke.messages, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_reply yoke.messages;
begin
  select * into v_reply from yoke.messages m
  where m.source_message_id = p_message.id and m.conversation_id = p_join.forum_id;
  if found then
    return next (v_reply.created_at, 'reply', format(
      'The text is in the forum at seq %s%s.', v_reply.seq,
      case when v_reply.erased_at is not null then ', and has been erased' end
    ), v_reply.turn_id, v_reply.id)::yoke_private.finding;
    return query select * from yoke_private.explain_deliveries(v_reply);
    return;
  end if;
  return query select * from yoke_private.explain_outbox('egress', p_join.id, p_message.id);
  -- explain_review tells of a step that was stopped, or whose text was replaced by none.
  if not found and yoke_private.cleared_parts(p_message.body, p_message.trace - 'forward') is not null then
    return query select p_message.created_at, 'withheld', 'The text was kept from the forum, because ' || case
      when p_message.trace ->> 'withheld' = 'paused' then 'the agent was paused.'
      when p_message.trace ->> 'withheld' = 'left' then 'the agent left.'
      when p_message.trace ? 'withheld' then 'the turn was cancelled.'
      when p_message.trace ->> 'forward' = 'none' then 'forward is "none".'
      when p_message.body @? '$.parts[*] ? (@.type == "tool_call")'
        then 'it came with a tool call, and forward is "final".'
      when p_message.turn_id is null then 'it was guidance, or the agent was not active.'
      else 'its copy was given up with set_aside_discard.'
    end, p_message.turn_id, p_message.id;
  end if;
end $$;
