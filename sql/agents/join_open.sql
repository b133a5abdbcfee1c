-- Joins an agent's stint to one timeline of its forum, which is locked. What was said there before becomes context.
create or replace function yoke_private.join_open(p_stint yoke.participants, p_branch_id uuid, p_state text)
returns yoke_private.joins
language plpgsql as $$
declare
  v_join yoke_private.joins;
begin
  v_join.id := yoke_private.new_id();
  v_join.tenant_id := p_stint.tenant_id;
  v_join.forum_id := p_stint.conversation_id;
  v_join.branch_id := p_branch_id;
  v_join.actor_id := p_stint.actor_id;
  v_join.forum_participant_id := p_stint.id;
  v_join.state := p_state;
  v_join := yoke_private.monologue_open(v_join);
  insert into yoke_private.joins select (v_join).*;

  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, gate, cost)
  select 'ingestion', v_join.tenant_id, v_join.id, m.id, 'history', yoke_private.copy_cost(m.body)
  from yoke_private.timeline_last(v_join.forum_id, p_branch_id, null, 1000) m order by m.seq;
  if found then
    perform yoke_private.wake('ingestion');
  end if;
  return v_join;
end $$;
