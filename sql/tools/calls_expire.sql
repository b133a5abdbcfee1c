-- Ends approvals and external calls that are past their deadline. True if there may be more.
create or replace function yoke_private.calls_expire(p_max integer default 200, p_skip integer default 0)
returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due record;
  v_call yoke_private.tool_calls;
  v_expired integer := 0;
begin
  for v_due in
    select c.id, c.turn_id, monologue.id as monologue_id from (
      select c.id, c.turn_id from yoke_private.tool_calls c where c.due_at <= yoke_private.now()
      order by c.due_at offset p_skip
    ) c, lateral (
      select m.id from yoke.conversations m
      where m.id = (select t.monologue_id from yoke_private.live_turns t where t.id = c.turn_id)
      for no key update skip locked
    ) monologue
    limit p_max
  loop
    -- An app that holds the call may be about to complete it.
    select * into v_call from yoke_private.tool_calls c
    where c.id = v_due.id and c.due_at <= yoke_private.now() for no key update skip locked;
    continue when not found;
    update yoke_private.tool_calls c set decision = 'expired', decided_at = yoke_private.now()
    where c.id = v_call.id and c.decision = 'pending';
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', v_call.id, 'isError', true, 'output', case
        when v_call.status = 'approval' then 'The approval expired before anyone decided, so the call did not run.'
        when v_call.attempts = 0 then 'The call timed out: nothing took it before its deadline.'
        else 'The call timed out: it was taken, but no result came before its deadline.'
      end
    )));
    v_expired := v_expired + 1;
  end loop;
  return v_expired = p_max;
end $$;

call yoke_private.pin_plans('yoke_private.calls_expire');
