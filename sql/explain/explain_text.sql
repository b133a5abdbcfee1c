-- What became of the text that an agent wrote in its monologue.
create or replace function yoke_private.explain_text(p_message yoke.messages, p_join yoke_private.joins) returns setof yoke_private.finding
language plpgsql stable as $$
begin
  return query
    select m.created_at, 'reply', format('The text is in the forum at seq %s', m.seq)
      || case when m.erased_at is null then '.' else ', and has been erased.' end, m.turn_id, m.id
    from yoke.messages m where m.source_message_id = p_message.id and m.conversation_id = p_join.forum_id
    union all
    select * from yoke_private.explain_outbox('egress', p_join.id, p_message.id);
  if not found and yoke_private.portable_parts(p_message.body, false) is not null then
    return query select p_message.created_at, 'withheld', 'The text was kept from the forum, because ' || case
      when p_message.trace ->> 'withheld' = 'paused' then 'the agent was paused.'
      when p_message.trace ->> 'withheld' = 'left' then 'the agent left.'
      when p_message.trace ? 'withheld' then 'the turn was cancelled.'
      when p_message.body @? '$.parts[*] ? (@.type == "tool_call")' then 'it came with a tool call, and forward is "final".'
      when p_message.turn_id is null then 'it was guidance, or the agent was not active.'
      else 'its copy was given up with set_aside_discard.'
    end, p_message.turn_id, p_message.id;
  end if;
end $$;
