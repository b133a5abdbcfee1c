-- Ends a delegation if either side is over: the call, or the child's turn with all its text forwarded. The sub-agent
-- leaves, which cancels whatever it still has under way, and an open call gets its result.
create or replace function yoke_private.delegation_end(p_delegation yoke_private.delegations) returns void
language plpgsql as $$
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(p_delegation.tenant_id, p_delegation.call_id);
  v_stint yoke.participants;
begin
  perform yoke_private.lock_forum(p_delegation.tenant_id, p_delegation.child_id);
  -- The app may have retried the turn since it ended.
  if v_call.status <> 'done' and (
    exists (select from yoke_private.live_turn_by_id(p_delegation.child_turn_id)) or exists (
      select from yoke_private.outbox_of('egress', p_delegation.tenant_id) o
      where o.turn_id = p_delegation.child_turn_id and o.message_id is not null
    )
  ) then
    return;
  end if;

  update yoke_private.delegations d set is_open = false where d.call_id = v_call.id and d.is_open;
  if not found then
    return;
  end if;
  update yoke.participants p set left_at = coalesce(p.left_at, yoke_private.clock())
  where p.id = (select j.forum_participant_id from yoke_private.join_by_id(p_delegation.child_join_id) j)
  returning p.* into v_stint;
  perform yoke_private.stint_set_state(v_stint, 'left');
  if v_call.status <> 'done' then
    perform yoke_private.calls_finish(
      jsonb_build_array(yoke_private.delegation_result(p_delegation) || jsonb_build_object('callId', v_call.id))
    );
  end if;
end $$;
