-- The messages that a refused prompt could do without: all but this turn's own, and the input that a later one is to
-- answer. `unseen` are those of them that no stored step has seen, and so the likeliest to be at fault.
create or replace function yoke_private.monologue_suspects(
  p_monologue_id uuid, p_turn_id uuid, p_last_seq integer, out unseen integer[], out history integer[]
)
language sql stable as $$
  select
    array_agg(m.seq order by m.seq) filter (
      where (
        coalesce((m.trace ->> 'shownFrom')::integer, m.seq) > coalesce(step.saw_seq, 0)
        or (m.trace ->> 'heldBy')::uuid = step.turn_id
      )
        and m.trace -> 'sawSeq' is null and m.trace ->> 'note' is distinct from 'summary'
    ),
    array_agg(m.seq order by m.seq)
  from yoke.messages m left join (
    select (s.trace ->> 'sawSeq')::integer as saw_seq, s.turn_id from yoke.messages s
    where s.conversation_id = p_monologue_id and s.trace ? 'sawSeq' order by s.seq desc limit 1
  ) step on true
  where m.conversation_id = p_monologue_id and m.seq <= p_last_seq and m.erased_at is null
    and coalesce(m.turn_id <> p_turn_id, m.gate is distinct from 'answer')
    and m.trace -> 'refused' is null and m.trace ->> 'note' is distinct from 'failure'
$$;

call yoke_private.pin_plans('yoke_private.monologue_suspects');
