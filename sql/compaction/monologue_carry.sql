-- Fills a new monologue: the summary, then copies of the kept messages. Copies are never forwarded, and start no turn.
-- Reasoning and providerData stay behind, because providers bind them to the history that came before.
create or replace function yoke_private.monologue_carry(
  p_old_id uuid, p_join yoke_private.joins, p_summary text, p_kept integer[]
) returns void
language plpgsql as $$
declare
  v_kept yoke.messages[] := array(
    select m from yoke.messages m
    where m.conversation_id = p_old_id and m.seq = any (p_kept) and m.body @? '$.parts[*] ? (@.type != "reasoning")'
    order by m.seq
  );
  v_seqs integer[] := array(select m.seq from unnest(v_kept) m order by m.seq);
begin
  perform yoke_private.append(
    yoke_private.new_message(
      p_join.tenant_id, p_join.monologue_id, yoke_private.normalise_body(yoke_private.text_body(p_summary, 'markdown')),
      p_in_monologue => true, p_trace => '{"note": "summary"}'
    ) || array(
      select yoke_private.new_message(
        m.tenant_id, p_join.monologue_id,
        jsonb_set(m.body, '{parts}', (
          select jsonb_agg(p.part - 'providerData' order by p.position)
          from jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
          where p.part ->> 'type' <> 'reasoning'
        )),
        p_in_monologue => true, p_type => m.type, p_source_id => m.id, p_turn_id => m.turn_id, p_gate => m.gate,
        p_author => (
          select p.id from yoke.participants p
          where p.conversation_id = p_join.monologue_id and p.actor_id = yoke_private.actor_of(m.author_participant_id)
        ),
        p_trace => jsonb_strip_nulls(jsonb_build_object('sentAt', m.created_at)
          || (coalesce(m.trace, '{}') - 'inputTokens' - 'outputTokens')
          || jsonb_build_object(
            'sawSeq', 1 + width_bucket((m.trace ->> 'sawSeq')::integer, v_seqs),
            'shownFrom', 1 + width_bucket((m.trace ->> 'shownFrom')::integer, v_seqs)
          ))
      )
      from unnest(v_kept) m order by m.seq
    )
  );
end $$;
