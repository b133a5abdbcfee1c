-- The ids of a forum's calls that wait for one of these people to decide, by person. Null if there are none.
create or replace function yoke_private.approvals_awaited(p_forum_id uuid, p_actor_ids uuid[]) returns jsonb
language plpgsql stable as $$
begin
  return (
    select jsonb_object_agg(asked.actor_id, asked.call_ids) from (
      select c.requester_actor_id, array_agg(c.id order by c.id) from yoke_private.tool_calls c
      where c.asks_requester and c.requester_actor_id = any (p_actor_ids) and c.decision = 'pending'
        and (select a.conversation_id from yoke.approvals a where a.id = c.id) = p_forum_id
      group by c.requester_actor_id
    ) asked (actor_id, call_ids)
  );
end $$;
