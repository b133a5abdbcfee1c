-- The input and tool results that no stored step has seen,
-- other than those which this turn or a later one is to answer.
create or replace function yoke_private.monologue_unseen(p_monologue_id uuid, p_turn_id uuid, p_last_seq integer)
returns integer[]
language sql stable as $$
  select coalesce(array_agg(m.seq order by m.seq), '{}')
  from yoke.messages m left join (
    select (s.trace ->> 'sawSeq')::integer as saw_seq, s.turn_id from yoke.messages s
    where s.conversation_id = p_monologue_id and s.trace ? 'sawSeq' order by s.seq desc limit 1
  ) step on true
  where m.conversation_id = p_monologue_id and m.seq <= p_last_seq and m.erased_at is null
    and (m.seq > coalesce(step.saw_seq, 0) or (m.trace ->> 'heldBy')::uuid = step.turn_id)
    and coalesce(m.turn_id <> p_turn_id, m.gate is distinct from 'answer')
    and not coalesce(m.trace, '{}') ?| '{sawSeq,refused}'
    and coalesce(m.trace ->> 'note', '') not in ('summary', 'failure')
$$;
