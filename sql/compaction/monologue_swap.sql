-- Replaces a turn's locked monologue with one that starts from a summary.
create or replace function yoke_private.monologue_swap(p_swap yoke_private.swap_change) returns void
language plpgsql as $$
declare
  v_old yoke.conversations := (select c from yoke_private.conversation_by_id(p_swap."monologueId") c);
  v_join yoke_private.joins := yoke_private.monologue_open((select j from yoke_private.join_by_id(v_old.join_id) j));
begin
  -- 1. Point the turn and the join to the new monologue, and bring the old one's other participants along.
  update yoke_private.live_turns t set monologue_id = v_join.monologue_id where t.id = p_swap."turnId";
  update yoke_private.joins j set
    monologue_id = v_join.monologue_id, monologue_participant_id = v_join.monologue_participant_id
  where j.id = v_join.id;
  insert into yoke.participants (tenant_id, conversation_id, actor_id, metadata)
  select p.tenant_id, v_join.monologue_id, p.actor_id, p.metadata from yoke.participants p
  where p.conversation_id = v_old.id and p.left_at is null and p.actor_id <> v_join.actor_id order by p.id;

  -- 2. Fill it. Whatever the summary's writer did not see is kept as well.
  perform yoke_private.monologue_carry(v_old.id, v_join, p_swap.summary, p_swap.personal, array(
    select unnest(p_swap."keepSeqs")
    union select generate_series(p_swap."lastSeq" + 1, v_old.last_seq)
    union select m.seq from yoke.messages m
    where m.conversation_id = v_old.id and m.gate = 'answer' and m.turn_id is null
  ));
  update yoke_private.awaiting_input i set gate = 'carried' where i.monologue_id = v_old.id;

  -- 3. Tell the app.
  if v_join.branch_id is null then
    perform yoke_private.stint_point_to(v_join);
  end if;
  perform yoke_private.emit(
    v_join.tenant_id, v_join.forum_id, 'agent.monologue.compacted',
    yoke_private.join_payload(v_join) || jsonb_build_object('previousMonologueId', v_old.id)
  );
end $$;
