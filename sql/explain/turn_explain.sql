create or replace function yoke.turn_explain(tenant_id text, message_id uuid)
returns table (agent text, at timestamptz, event text, detail text, actor_id uuid, turn_id uuid, subject_id uuid)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_message yoke.messages := yoke_private.find_message(tenant_id, message_id);
begin
  -- A reply's deliveries are told with its turn.
  return query select null, f.at, f.event, f.detail, null::uuid, f.turn_id, f.message_id
    from yoke_private.explain_deliveries(v_message) f where v_message.turn_id is null;
  return query
    select coalesce(sub.name, i.name), f.at, f.event, f.detail, coalesce(sub.actor_id, j.actor_id), f.turn_id,
      f.message_id
    from yoke_private.joins j join yoke.actor_instances i on i.actor_id = j.actor_id,
      yoke_private.explain_join(v_message, j) with ordinality f
      -- The lines of a sub-agent's turn bear its own name.
      left join lateral (
        select s.name, s.actor_id
        from yoke_private.delegations d, yoke_private.join_by_id(d.child_join_id) c, yoke.actor_instances s
        where d.child_turn_id = f.turn_id and s.actor_id = c.actor_id limit 1
      ) sub on true
    where j.id = any (array(
      select c.join_id from yoke.conversations c where c.id = v_message.conversation_id
      union all
      select t.id from yoke_private.joins t
      where coalesce(t.branch_id, t.forum_id) = coalesce(v_message.branch_id, v_message.conversation_id)
    ))
    -- An agent that took over comes after those before it.
    order by (select h.created_at from yoke_private.handoffs h where h.to_participant_id = j.forum_participant_id)
      nulls first, i.name, j.id, f.ordinality;
  if not found then
    return query
      select null, v_message.created_at, 'no_agent', 'No agent was in the forum.', null::uuid, null::uuid, message_id;
  end if;
end $$;

comment on function yoke.turn_explain is
  'Tells why a message got its answer or got none, a line for each thing that each agent did: its gate, steps, tools, '
  'approvals, tokens, replies and deliveries.';
call yoke_private.allow('app', 'yoke.turn_explain');
call yoke_private.pin_plans('yoke.turn_explain');
