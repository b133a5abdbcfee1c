-- What a call came from: the input of its turn, newest first, and then its own step. For a sub-agent, that is the input
-- of the turn at the top.
create or replace function yoke_private.call_sources(p_call yoke_private.tool_calls) returns uuid[]
language plpgsql stable as $$
declare
  v_turn yoke.turns := yoke_private.find_turn(p_call.tenant_id, coalesce(
    (select d.origin_turn_id from yoke_private.delegations d where d.child_turn_id = p_call.turn_id), p_call.turn_id
  ));
  v_join_id uuid := coalesce(
    (select t.join_id from yoke_private.live_turn_by_id(v_turn.id) t),
    (select t.join_id from yoke_private.ended_turns t where t.id = v_turn.id)
  );
begin
  return array(
    select distinct (yoke_private.input_origin(m)).id
    from yoke.conversations c join yoke.messages m on m.conversation_id = c.id
    -- A compaction during the turn may have left some of it behind.
    where c.join_id = v_join_id and m.turn_id = v_turn.id and m.gate = 'answer' and c.generation >= coalesce((
      select max(before.generation) from yoke.conversations before
      where before.join_id = v_join_id and before.created_at < v_turn.created_at
    ), 0)
    order by 1 desc
  ) || p_call.message_id;
end $$;
