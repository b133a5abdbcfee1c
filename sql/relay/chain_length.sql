-- How many agent turns have spoken on this message's timeline, up to it, since anyone else did.
create or replace function yoke_private.chain_length(p_message yoke.messages) returns integer
language plpgsql stable as $$
declare
  v_earlier record;
  v_turns uuid[] := '{}';
begin
  for v_earlier in
    select coalesce(m.turn_id, m.id) as turn_id,
      (select a.is_agent from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id)) as by_agent
    from yoke_private.timeline_last(p_message.conversation_id, p_message.branch_id, p_message.seq + 1, 1000) m
    where m.type in ('message', 'reply')
  loop
    if v_earlier.by_agent is not true then
      return cardinality(v_turns);
    elsif v_earlier.turn_id <> all (v_turns) then
      v_turns := v_turns || v_earlier.turn_id;
    end if;
  end loop;
  -- With nobody else in a full page, the chain is over however few turns filled it.
  return case when p_message.seq > 1000 then 1000 else cardinality(v_turns) end;
end $$;
