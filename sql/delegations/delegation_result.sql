-- What a parent is told of its child's turn, which has ended. Text counts only if egress has forwarded it. The cause of
-- a failure stays in yoke.turns, since the parent might repeat it to a forum.
create or replace function yoke_private.delegation_result(p_delegation yoke_private.delegations) returns jsonb
language plpgsql stable as $$
declare
  v_status text := (select t.status from yoke_private.ended_turns t where t.id = p_delegation.child_turn_id);
  v_value jsonb;
  v_source_id uuid;
begin
  if v_status <> 'done' then
    return jsonb_build_object('isError', true, 'output', format(
      'The agent %s before it answered. What it had done may have taken effect.',
      case v_status when 'failed' then 'failed' else 'was cancelled' end
    ));
  end if;

  select o.value, o.message_id into v_value, v_source_id
  from yoke_private.outputs o where o.turn_id = p_delegation.child_turn_id;
  if not found then
    select to_jsonb(said.text), m.id into v_value, v_source_id
    from yoke.messages m, yoke_private.body_text(m.body) said (text)
    where m.conversation_id = p_delegation.child_id and m.turn_id = p_delegation.child_turn_id
      and (said.text is not null or m.erased_at is not null)
    order by m.seq desc limit 1;
  end if;

  return case
    when v_source_id is null
      then jsonb_build_object('isError', false, 'output', 'The agent finished without an answer.')
    when v_value is null
      then jsonb_build_object('isError', true, 'output', 'The agent''s answer has been erased.')
    -- A message's limit, less room for what goes around a result.
    when octet_length(v_value::text) > 1048576 - 1024
      then jsonb_build_object('isError', true, 'output', 'The agent''s answer is too long to be passed on.')
    else jsonb_build_object('isError', false, 'output', v_value, 'quotes', array[v_source_id])
  end;
end $$;
