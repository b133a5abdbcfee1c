-- What a join's agent has yet to answer, as rows for the outbox of the agent that takes over. The input of these turns
-- comes first and keeps its turn's requester, then what waits for a turn, then the edits of both, which would
-- otherwise be read before what they correct, then what ingestion has yet to bring.
create or replace function yoke_private.open_inputs(p_join yoke_private.joins, p_turn_ids uuid[])
returns table (message_id uuid, gate text, trace jsonb, cost integer)
language sql stable as $$
  with asked as (
    select origin.id, m.gate,
      -- Ingestion knows who wrote a post, but not what the engine wrote, nor that a monologue has no threads to share.
      case when origin.in_monologue then jsonb_build_object(
        'note', m.trace -> 'note', 'scheduleId', m.trace -> 'scheduleId', 'targetMessageId', null,
        'personal', m.trace -> 'personal'
      ) else '{}' end || jsonb_build_object('handedOver', true, 'requesterId', case
        when yoke_private.is_active(p_join.tenant_id, p_join.forum_id, asker.id) then asker.id
      end) as trace,
      yoke_private.copy_cost(origin.body) as cost, case when m.turn_id is null then 2 else 1 end as kind, m.seq
    from yoke.messages m, yoke_private.input_origin(m) origin, lateral (
      select case when m.turn_id is null then yoke_private.asker(m.body, m.trace)
        else (select t.requester_actor_id from yoke.turns t where t.id = m.turn_id)
      end
    ) asker (id)
    where m.conversation_id = p_join.monologue_id and m.gate = 'answer' and m.erased_at is null
      and (m.turn_id is null or m.turn_id = any (p_turn_ids))
  )
  select input.message_id, input.gate, input.trace, input.cost from (
    select * from asked
    union all
    -- With no gate yet, an edit also goes along if the forum changes hands again before it is copied.
    select origin.id, null, null, yoke_private.copy_cost(origin.body), 3, m.seq
    from yoke.messages m, yoke_private.input_origin(m) origin
    where m.conversation_id = p_join.monologue_id and m.trace ->> 'sourceType' = 'edit' and m.erased_at is null
      and m.trace ->> 'targetMessageId' = any (array(select a.id::text from asked a))
    union all
    select o.message_id, o.gate, o.trace, o.cost, 4, o.id from yoke_private.outbox_of('ingestion', p_join.tenant_id) o
    where o.join_id = p_join.id and coalesce(o.gate, 'answer') = 'answer'
  ) input (message_id, gate, trace, cost, kind, position)
  order by input.kind, input.position
$$;
