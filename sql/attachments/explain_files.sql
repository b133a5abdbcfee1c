-- What became of the files that a tool attached for the forum.
create or replace function yoke_private.explain_files(p_result yoke.messages, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_copy yoke.messages;
begin
  select * into v_copy from yoke.messages m
  where m.source_message_id = p_result.id and m.conversation_id = p_join.forum_id;
  if found then
    return next (v_copy.created_at, 'files', format(
      'A tool''s files are in the forum at seq %s%s.', v_copy.seq,
      case when v_copy.erased_at is not null then ', and have been erased' end
    ), v_copy.turn_id, v_copy.id)::yoke_private.finding;
    return query select * from yoke_private.explain_deliveries(v_copy);
    return;
  end if;
  return query select * from yoke_private.explain_outbox('egress', p_join.id, p_result.id);
  if not found then
    return query select p_result.created_at, 'withheld', 'A tool''s files were kept from the forum, because ' || case
      when p_result.trace ->> 'withheld' = 'paused' then 'the agent was paused.'
      when p_result.trace ->> 'withheld' = 'left' then 'the agent left.'
      when p_result.trace ? 'withheld' then 'the turn was cancelled.'
      when p_result.trace ->> 'forward' = 'none' then 'forward is "none".'
      when p_result.erased_at is not null then 'its result was erased.'
      else 'their copy was given up with set_aside_discard.'
    end, p_result.turn_id, p_result.id;
  end if;
end $$;
