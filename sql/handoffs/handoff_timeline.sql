-- Gives the new agent's stint one timeline of the old agent's, and its timers there. Ingestion brings the history, the
-- note and the open input in that order, so a turn starts only once all the rest is there, and ends its prompt with
-- what it is to answer. A branch with nothing to take over is joined at its next post, as by any agent.
create or replace function yoke_private.handoff_timeline(
  p_old yoke_private.joins, p_stint yoke.participants, p_turn_ids uuid[], p_note yoke.messages
) returns yoke_private.joins
language plpgsql as $$
declare
  v_open_ids uuid[] := array(select i.message_id from yoke_private.open_inputs(p_old, p_turn_ids) i);
  v_new yoke_private.joins;
begin
  if p_old.branch_id is not null and v_open_ids = '{}' and p_note.id is null
    and not exists (select from yoke_private.schedules s where s.join_id = p_old.id) then
    return null;
  end if;
  v_new := yoke_private.join_open(p_stint, p_old.branch_id, 'active', v_open_ids);

  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, gate, trace, cost)
  select 'ingestion', v_new.tenant_id, v_new.id, copy.message_id, copy.gate, copy.trace, copy.cost from (
    select p_note.id, 'history', p_note.trace, yoke_private.copy_cost(p_note.body), 0 where p_note.id is not null
    union all
    select * from yoke_private.open_inputs(p_old, p_turn_ids) with ordinality
  ) copy (message_id, gate, trace, cost, position)
  order by copy.position;
  perform yoke_private.wake('ingestion');

  -- Erasure finds a follow-up's firing through the join in its row.
  with moved as (
    update yoke_private.schedules s set join_id = v_new.id, paused = false where s.join_id = p_old.id returning s.id
  )
  update yoke_private.follow_ups f set join_id = v_new.id where f.call_id = any (array(select id from moved));
  return v_new;
end $$;
