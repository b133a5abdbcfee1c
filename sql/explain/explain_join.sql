-- What one agent made of a message.
create or replace function yoke_private.explain_join(p_message yoke.messages, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_copies yoke.messages[];
  v_input yoke.messages;
begin
  -- Each compaction may carry the input on, and the last copy is the one that a turn takes.
  with recursive copies (message, depth) as (
    select p_message, 0
    union all
    select m, c.depth + 1 from copies c join yoke.messages m on m.source_message_id = (c.message).id
    where (select o.join_id from yoke.conversations o where o.id = m.conversation_id) = p_join.id
  )
  select array_agg(c.message order by c.depth) into v_copies from copies c where (c.message).in_monologue;
  v_input := v_copies[cardinality(v_copies)];

  if p_message.author_participant_id = p_join.forum_participant_id
    or (p_message.in_monologue and p_message.gate is null) then
    v_input := p_message;
    return next (
      p_message.created_at, 'own', 'It is the agent''s own work.', p_message.turn_id, p_message.id
    )::yoke_private.finding;
  elsif v_input.id is null then
    return query select * from yoke_private.explain_absence(p_message, p_join);
  else
    return next (
      v_copies[1].created_at, v_input.gate, yoke_private.explain_gate(v_input), v_input.turn_id, v_copies[1].id
    )::yoke_private.finding;
  end if;

  if v_input.turn_id is not null then
    return query select * from yoke_private.explain_turn(v_input.turn_id, p_join);
  elsif v_input.gate = 'answer' then
    return query
      select v_copies[1].created_at, 'held', format(case
        when v_input.trace ->> 'heldBy' = t.id::text
          then 'It is a follow-up, held until the turn before it ends. That turn is %s.'
        when v_input.trace ? 'ownTurn'
          and yoke_private.asker(v_input.body, v_input.trace) is distinct from t.requester_actor_id
          then 'It waits for a turn of its author''s own, behind another''s. That turn is %s.'
        else 'It joins the turn under way at its next step. That turn is %s.'
      end, t.status), t.id, v_input.id
      from yoke_private.live_turns t where t.monologue_id = p_join.monologue_id;
  end if;
end $$;
