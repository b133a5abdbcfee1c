-- What became of what egress was to copy from a message: its text, or with p_is_files a tool's files.
create or replace function yoke_private.explain_copy(
  p_message yoke.messages, p_join yoke_private.joins, p_is_files boolean
) returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_copy yoke.messages;
begin
  select * into v_copy from yoke.messages m
  where m.source_message_id = p_message.id and m.conversation_id = p_join.forum_id;
  if found then
    return next (v_copy.created_at, case when p_is_files then 'files' else 'reply' end, format(
      '%s in the forum at seq %s%s.', case when p_is_files then 'A tool''s files are' else 'The text is' end,
      v_copy.seq, case
        when v_copy.erased_at is null then ''
        when p_is_files then ', and have been erased'
        else ', and has been erased'
      end
    ), v_copy.turn_id, v_copy.id)::yoke_private.finding;
    return query select * from yoke_private.explain_deliveries(v_copy);
    return;
  end if;
  return query select * from yoke_private.explain_outbox('egress', p_join.id, p_message.id);
  -- explain_review tells of a step that was stopped, or whose text was replaced by none.
  if found or (not p_is_files and yoke_private.cleared_parts(p_message.body, p_message.trace - 'forward') is null) then
    return;
  end if;
  return next (p_message.created_at, 'withheld', format(
    '%s kept from the forum, because %s.', case when p_is_files then 'A tool''s files were' else 'The text was' end,
    case
      when p_message.trace ->> 'withheld' = 'paused' then 'the agent was paused'
      when p_message.trace ->> 'withheld' = 'left' then 'the agent left'
      when p_message.trace ? 'withheld' then 'the turn was cancelled'
      when p_message.trace ->> 'forward' = 'none' then 'forward is "none"'
      when p_is_files and p_message.erased_at is not null then 'its result was erased'
      when p_is_files then 'their copy was given up with set_aside_discard'
      when p_message.body @? '$.parts[*] ? (@.type == "tool_call")'
        then 'it came with a tool call, and forward is "final"'
      when p_message.turn_id is null then 'it was guidance, or the agent was not active'
      else 'its copy was given up with set_aside_discard'
    end
  ), p_message.turn_id, p_message.id)::yoke_private.finding;
end $$;
