-- Copies agents' text to their forums, then announces the turns that have ended.
create or replace function yoke_private.forward(p_rows yoke_private.outbox[], p_definitions jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.append(array_agg(yoke_private.new_message(
    j.tenant_id, j.forum_id, jsonb_build_object('parts', m.parts, 'meta', jsonb_build_object('sourceMessageId', m.id)),
    p_in_monologue => false, p_author => j.forum_participant_id, p_branch_id => j.branch_id,
    p_source_id => m.id, p_turn_id => m.turn_id,
    -- The answer stays in the thread of the last input that its turn took.
    p_relations => (
      select case when input.trace ->> 'sourceType' = 'reply' or input.trace ? 'targetMessageId' then
        jsonb_build_array(jsonb_build_object('relationType', 'reply', 'targetMessageId', input.body #> '{meta,sourceMessageId}'))
      end
      from yoke.messages input
      where m.turn_id is not null and input.conversation_id = m.conversation_id and input.seq < m.seq
        and input.turn_id = m.turn_id and input.gate = 'answer' and input.erased_at is null
        and input.seq <= coalesce((m.trace ->> 'sawSeq')::integer, m.seq)
      order by input.seq desc limit 1
    )
  )))
  from unnest(p_rows) o,
    lateral (select m.*, yoke_private.portable_parts(m.body, false) as parts from yoke.messages m where m.id = o.message_id limit 1) m,
    lateral (select * from yoke_private.joins j where j.id = o.join_id limit 1) j
  where m.parts is not null and not (
    m.body @? '$.parts[*] ? (@.type == "tool_call")'
    and (select yoke_private.agent_setting(i, p_definitions, 'forward') from yoke.actor_instances i where i.actor_id = j.actor_id)
      is not distinct from 'final'
  );

  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  select yoke_private.new_id(), j.tenant_id, j.forum_id, 'agent.turn.' || replace(o.turn_status, 'done', 'completed'),
    jsonb_build_object('turnId', o.turn_id, 'actorId', j.actor_id), yoke_private.clock()
  from unnest(p_rows) o, lateral (select * from yoke_private.joins j where j.id = o.join_id limit 1) j
  where o.message_id is null;
end $$;
