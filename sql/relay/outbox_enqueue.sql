-- Queues each forum message for the agents on its timeline, and each agent's own text for its forum.
create or replace function yoke_private.outbox_enqueue(p_messages yoke.messages[]) returns void
language plpgsql as $$
declare
  v_queued integer;
begin
  with queued as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, turn_id, gate, cost)
    select route.stage, m.tenant_id, route.join_id, m.id, m.turn_id, route.gate,
      yoke_private.copy_cost(m.body, route.listeners)
    from unnest(p_messages) with ordinality m, lateral (
      select 'ingestion', j.id,
        case when j.forum_participant_id = m.author_participant_id then 'context' else nullif(j.state, 'active') end, 0
      from yoke_private.joins j
      where not m.in_monologue and coalesce(j.branch_id, j.forum_id) = coalesce(m.branch_id, m.conversation_id)
        and j.state <> 'left' and (
          j.forum_participant_id is distinct from m.author_participant_id
          -- Words that the app posts in the agent's name, unlike those that egress brings, are new to the agent.
          or (m.source_message_id is null and m.type in ('message', 'reply', 'edit'))
        )
      union all
      select 'egress', j.id, null, (
        -- Counting further would change nothing: the copy then has a batch of its own.
        select count(*) from (
          select from yoke_private.joins l
          where coalesce(l.branch_id, l.forum_id) = coalesce(j.branch_id, j.forum_id) limit 200
        ) listener
      )
      from yoke_private.joins j
      where m.in_monologue and m.source_message_id is null and j.monologue_id = m.conversation_id
        and j.state = 'active' and j.monologue_participant_id = m.author_participant_id
        and m.body #> '{meta,guardianInject}' is distinct from 'true'
      -- `offset 0` finds the routes first, so that the parts are worked out only for a message that has one.
      offset 0
    ) route (stage, join_id, gate, listeners)
    where route.stage = 'ingestion' or yoke_private.cleared_parts(m.body, m.trace) is not null
    order by m.ordinality
    returning yoke_private.wake(stage)
  )
  select count(*) into v_queued from queued;
end $$;
