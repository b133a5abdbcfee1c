-- Replaces a turn's locked monologue. p_swap is {monologueId, erasures, lastSeq} as the worker read it, with
-- {summary, keepSeqs, inputTokens, outputTokens} unless there was nothing to summarise.
create or replace function yoke_private.monologue_swap(p_turn yoke_private.live_turns, p_swap jsonb) returns void
language plpgsql as $$
declare
  v_old yoke.conversations := yoke_private.find_conversation(p_turn.tenant_id, p_turn.monologue_id);
  v_join yoke_private.joins;
begin
  -- Sent twice, or written from something that has since been erased.
  if (v_old.id, v_old.erasures) <> ((p_swap ->> 'monologueId')::uuid, (p_swap -> 'erasures')::integer) then
    return;
  end if;
  select * into v_join from yoke_private.joins j where j.id = p_turn.join_id;
  if p_swap ? 'summary' then
    v_join := yoke_private.monologue_open(v_join);
  end if;
  update yoke_private.live_turns t set monologue_id = v_join.monologue_id, compaction_requested = false where t.id = p_turn.id;

  if p_swap ? 'summary' then
    update yoke_private.joins j set monologue_id = v_join.monologue_id, monologue_participant_id = v_join.monologue_participant_id
    where j.id = v_join.id;
    insert into yoke.participants (tenant_id, conversation_id, actor_id, metadata)
    select p.tenant_id, v_join.monologue_id, p.actor_id, p.metadata from yoke.participants p
    where p.conversation_id = v_old.id and p.left_at is null and p.actor_id <> v_join.actor_id;

    -- Whatever the summary's writer did not see is kept as well.
    perform yoke_private.monologue_carry(v_old.id, v_join, p_swap ->> 'summary', array(
      select jsonb_array_elements(p_swap -> 'keepSeqs')::integer
      union select generate_series((p_swap -> 'lastSeq')::integer + 1, v_old.last_seq)
      union select m.seq from yoke.messages m where m.conversation_id = v_old.id and m.gate = 'answer' and m.turn_id is null
    ));
    update yoke_private.awaiting_input i set gate = 'carried' where i.monologue_id = v_old.id;

    if v_join.branch_id is null then
      perform yoke_private.stint_point_to(v_join);
    end if;
    perform yoke_private.emit(
      v_join.tenant_id, v_join.forum_id, 'agent.monologue.compacted',
      yoke_private.join_payload(v_join) || jsonb_build_object('previousMonologueId', v_old.id)
    );
    perform yoke_private.turn_spend(p_turn, p_swap);
  end if;
  if p_turn.only_compacts then
    perform yoke_private.turns_end(array[p_turn.id], 'done', null);
  end if;
end $$;
