-- Does delegation_end now if it can, and otherwise leaves it to the `delegations` task and returns false. It needs both
-- the parent and the child, and its caller holds either one, so to take part in no deadlock it hardly waits.
create or replace function yoke_private.delegation_settle(p_call_id uuid, p_due_since timestamptz default null)
returns boolean
language plpgsql set lock_timeout = '10ms' as $$
declare
  v_delegation yoke_private.delegations;
  v_error text;
begin
  select * into v_delegation from yoke_private.delegations d where d.call_id = p_call_id;
  if v_delegation.is_open is not true then
    return true;
  end if;
  begin
    perform yoke_private.delegation_end(v_delegation);
    return true;
  exception
    when lock_not_available then
      null;
    when others then
      v_error := sqlerrm;
  end;

  insert into yoke_private.due_delegations (tenant_id, call_id, error, retry_at, created_at)
  select d.tenant_id, d.call_id, v_error,
    yoke_private.clock() + case when v_error is null then interval '0' else interval '5 seconds' end,
    coalesce(p_due_since, yoke_private.clock())
  from yoke_private.delegations d where d.call_id = p_call_id;
  if p_due_since is null then
    perform yoke_private.wake('delegations');
  end if;
  return false;
end $$;

call yoke_private.pin_plans('yoke_private.delegation_settle');
