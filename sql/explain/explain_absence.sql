-- Why an agent has no copy of a forum message.
create or replace function yoke_private.explain_absence(p_message yoke.messages, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
begin
  return query select * from yoke_private.explain_outbox('ingestion', p_join.id, p_message.id);
  if found then
    return;
  end if;
  return query
    select p_message.created_at, 'not_copied', case
      when p.left_at < p_message.created_at then 'The agent had left the forum.'
      when p_message.erased_at is not null then 'It was erased before the agent read it.'
      when yoke_private.portable_parts(p_message.body, true) is null
        then 'It has no text or media, so there was nothing to copy.'
      when p.joined_at > p_message.created_at
        then 'It is older than the history that the agent was given when it joined.'
      else 'Its copy was given up with set_aside_discard.'
    end, null::uuid, p_message.id
    from yoke.participants p where p.id = p_join.forum_participant_id;
end $$;
