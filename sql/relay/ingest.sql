-- Copies forum messages into monologues. Only text and media cross, and meta is rebuilt, so nothing can be forged.
-- An agent's own words arrive only as history from before its join, and are copied as its own.
create or replace function yoke_private.ingest(p_rows yoke_private.outbox[], p_definitions jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.append(array_agg(yoke_private.new_message(
    j.tenant_id, j.monologue_id,
    jsonb_build_object('parts', source.parts, 'meta', jsonb_strip_nulls(jsonb_build_object(
      'sourceConversationId', j.forum_id, 'sourceMessageId', o.message_id, 'sourceActorId', (a.author).id,
      'followUp', (source.m).body #> '{meta,followUp}'
    ))),
    p_in_monologue => true,
    p_author => case when (a.author).id = j.actor_id then j.monologue_participant_id end,
    p_source_id => o.message_id,
    p_gate => coalesce(o.gate, yoke_private.gate(
      source.m, (a.author).is_agent, (select i from yoke.actor_instances i where i.actor_id = j.actor_id),
      (select p.metadata from yoke.participants p where p.id = j.forum_participant_id), p_definitions
    )),
    p_trace => jsonb_strip_nulls(yoke_private.speaker(a.author) || jsonb_build_object(
      'sourceType', nullif((source.m).type, 'message'),
      'targetMessageId', (
        select r.target_message_id from yoke.message_relations r where r.message_id = o.message_id and r.relation_type <> 'mirror' limit 1
      )
    ))
  )))
  from unnest(p_rows) o,
    lateral (select * from yoke_private.joins j where j.id = o.join_id limit 1) j,
    lateral (select m, yoke_private.portable_parts(m.body, true) as parts from yoke.messages m where m.id = o.message_id limit 1) source,
    lateral (
      select (
        select a from yoke.actors a
        where a.id = (select p.actor_id from yoke.participants p where p.id = (source.m).author_participant_id)
      ) as author
      offset 0
    ) a
  where source.parts is not null;
end $$;
