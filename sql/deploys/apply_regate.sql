-- Decides again on the input that was stored before any worker knew its agent. A turn that thereby loses all its input
-- should never have started, and ends without a trace.
create or replace function yoke_private.apply_regate(p_changes jsonb) returns void
language plpgsql as $$
declare
  v record;
begin
  for v in
    select t.id, t.monologue_id, t.steps, c.settings,
      (select i from yoke.actor_instances i where i.actor_id = j.actor_id) as agent,
      (select p.metadata from yoke.participants p where p.id = j.forum_participant_id) as stint
    from jsonb_populate_recordset(null::yoke_private.regate_change, p_changes) c,
      yoke_private.live_turn_by_id(c."turnId") t, yoke_private.join_by_id(t.join_id) j
  loop
    update yoke.messages m set trace = m.trace - 'gateGuessed', (gate, turn_id) = (
      select coalesce(g.gate, m.gate), case when coalesce(g.gate, 'answer') = 'answer' then m.turn_id end
      from (select (
        select yoke_private.gate(
          source, m.trace @> '{"authorKind": "agent"}', v.agent,
          case when m.trace ? 'staff' then '{"respond": "mention"}' else v.stint end,
          jsonb_build_object((v.agent).name, v.settings)
        )
        from yoke_private.input_origin(m) source
        where m.gate = 'answer' and coalesce(m.turn_id, v.id) = v.id and not source.in_monologue
      ) as gate) g
    )
    where m.conversation_id = v.monologue_id and m.trace ? 'gateGuessed';
    if v.steps = 0 and v.settings ->> 'turnPer' = 'author' then
      perform yoke_private.turn_keep_first_author(v.id, v.monologue_id);
    end if;
    update yoke.conversations c set erasures = c.erasures + 1 where c.id = v.monologue_id;

    -- Before its first step, all of a turn's input is still in this monologue.
    update yoke_private.live_turns t set (requester_actor_id, only_chores) = (
      select case when count(distinct input.asker_id) = 1 and every(input.asker_id is not null)
        then min(input.asker_id::text)::uuid end, count(*) = 0
      from yoke.messages m, yoke_private.asker(m.body, m.trace) input (asker_id)
      where m.conversation_id = v.monologue_id and m.turn_id = v.id and m.gate = 'answer'
    )
    where t.id = v.id and v.steps = 0;
    perform yoke_private.chore_finish(v.id, null);
  end loop;
end $$;
