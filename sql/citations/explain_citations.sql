-- What became of the citations that a model wrote in a step.
create or replace function yoke_private.explain_citations(p_step yoke.messages, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
begin
  return query
    select p_step.created_at, 'citations', format(
      'Passages cited: %s, of which the forum has %s. Markers removed, since this turn found no such passage: %s.',
      jsonb_array_length(p_step.trace -> 'citations'),
      (
        select count(*) from yoke.messages m join yoke.citations c on c.message_id = m.id
        where m.source_message_id = p_step.id and m.conversation_id = p_join.forum_id
      ),
      p_step.trace -> 'falseCitations'
    ), p_step.turn_id, p_step.id
    where p_step.trace ? 'citations';
end $$;
