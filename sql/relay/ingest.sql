-- Copies forum messages into monologues. Only text and media cross, and meta is rebuilt, so nothing can be forged.
-- The recorded settings win over the worker's own, which count only while it is not on record itself.
create or replace function yoke_private.ingest(p_rows yoke_private.outbox[], p_definitions jsonb) returns void
language plpgsql as $$
begin
  p_definitions := p_definitions || yoke_private.recorded_settings();
  perform yoke_private.append(array(
    select yoke_private.new_message(
      j.tenant_id, j.monologue_id, p_in_monologue => true, p_source_id => m.id,
      p_body => jsonb_build_object('parts', coalesce(cut.parts, portable.parts), 'meta', jsonb_strip_nulls(
        jsonb_build_object(
          'sourceConversationId', j.forum_id, 'sourceMessageId', m.id, 'sourceActorId', (who.author).id,
          'followUp', m.body #> '{meta,followUp}'
        )
      )),
      -- What was posted in the agent's name is copied as its own. Having a source, it is not forwarded again.
      p_author => case when (who.author).id = j.actor_id then j.monologue_participant_id end,
      p_gate => decided.gate,
      p_trace => jsonb_strip_nulls(yoke_private.speaker(who.author) || jsonb_build_object(
        'sentAt', m.created_at,
        'staff', who.is_staff,
        'sourceType', nullif(m.type, 'message'),
        'targetMessageId', (select target.id from yoke_private.target_of(m.id) target),
        'wholeIn', case when cut.parts is not null then m.id end,
        'gateGuessed', nullif(o.gate is null and not yoke_private.is_defined(who.agent, p_definitions), false)
      ) || coalesce(o.trace, '{}')
        || case decided.gate when 'answer' then yoke_private.own_turn(who.agent, p_definitions) else '{}' end)
    )
    -- 1. Each row's join and message.
    from unnest(p_rows) with ordinality o, yoke_private.join_by_id(o.join_id) j,
      yoke_private.message_by_id(o.message_id) m,
      -- 2. The parts that may cross. `offset 0` has a value worked out once, however often it is used above.
      lateral (select yoke_private.portable_parts(m.body, true) as parts offset 0) portable,
      lateral (select case when o.gate = 'history' then yoke_private.abridge(portable.parts) end as parts) cut,
      -- 3. Who wrote the message, and who reads it. Anyone's metadata may say `staff`, but it spares most a lookup.
      lateral (
        select (select p from yoke.participants p where p.id = m.author_participant_id) as stint offset 0
      ) writer,
      lateral (
        select
          (select a from yoke.actors a where a.id = (writer.stint).actor_id) as author,
          case when (writer.stint).metadata ? 'staff' then
            (select true from yoke_private.staff s where s.participant_id = m.author_participant_id)
          end as is_staff,
          (select i from yoke.actor_instances i where i.actor_id = j.actor_id) as agent,
          (select p.metadata from yoke.participants p where p.id = j.forum_participant_id) as stint
        offset 0
      ) who,
      -- 4. Whether it calls for an answer. Every agent treats staff as if it had `respond: "mention"`.
      lateral (
        select coalesce(o.gate, yoke_private.gate(
          m, (who.author).is_agent, who.agent, case when who.is_staff then '{"respond": "mention"}' else who.stint end,
          p_definitions
        )) as gate
        offset 0
      ) decided
    where portable.parts is not null
    order by o.ordinality
  ));
end $$;
