-- The sub-agents that one step asked, each followed by its own turn.
create or replace function yoke_private.explain_delegations(p_step_id uuid) returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v record;
begin
  for v in
    select c.id, c.name, c.turn_id, c.started_at, d.child_id, d.child_turn_id, j as child_join
    -- `offset 0` finds the step's calls first, where the order would walk every call by id.
    from (select * from yoke_private.tool_calls c where c.message_id = p_step_id and c.kind = 'agent' offset 0) c
      join yoke_private.delegations d on d.call_id = c.id, yoke_private.join_by_id(d.child_join_id) j
    order by c.id
  loop
    return next (
      v.started_at, 'delegated', format('%s gave its task to a sub-agent, in conversation %s.', v.name, v.child_id),
      v.turn_id, v.child_id
    )::yoke_private.finding;
    return query select * from yoke_private.explain_turn(v.child_turn_id, v.child_join);
    return query
      select q.created_at, 'queued', coalesce(
        'Ending the sub-agent''s work failed, and will be tried again: ' || q.error,
        'Ending the sub-agent''s work waits for a transaction that holds one of the two conversations.'
      ), v.turn_id, v.child_id
      from yoke_private.due_delegations q where q.call_id = v.id limit 1;
  end loop;
end $$;
