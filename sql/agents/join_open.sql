-- Joins an agent's stint to one timeline of its forum, which is locked. What was said there before becomes context,
-- but for the messages that the caller is going to queue itself.
create or replace function yoke_private.join_open(
  p_stint yoke.participants, p_branch_id uuid, p_state text, p_except_ids uuid[] default '{}'
) returns yoke_private.joins
language plpgsql as $$
declare
  v_join yoke_private.joins := yoke_private.join_create(p_stint, p_branch_id, p_state);
begin
  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, gate, cost)
  select 'ingestion', v_join.tenant_id, v_join.id, m.id, 'history', yoke_private.copy_cost(m.body)
  from yoke_private.timeline_last(v_join.forum_id, p_branch_id, null, 1000) m
  where m.id <> all (p_except_ids) order by m.seq;
  if found then
    perform yoke_private.wake('ingestion');
  end if;
  return v_join;
end $$;
