-- Tries again to end a few of the delegations that are due, and says how many it tried and how many it ended.
create or replace function yoke_private.delegations_retry(out tried integer, out ended integer)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due yoke_private.due_delegations;
begin
  select 0, 0 into tried, ended;
  for v_due in
    delete from yoke_private.due_delegations q where q.id = any (array(
      select q.id from yoke_private.due_delegations q,
        -- A deletion takes the delegation first, so this keeps one from starting and passes over one that has.
        lateral (select from yoke_private.delegations d where d.call_id = q.call_id for key share skip locked) d
      where q.retry_at <= yoke_private.now()
      order by q.retry_at limit 10 for update of q skip locked
    ))
    returning q.*
  loop
    tried := tried + 1;
    ended := ended + yoke_private.delegation_settle(v_due.call_id, v_due.created_at)::integer;
  end loop;
end $$;

call yoke_private.pin_plans('yoke_private.delegations_retry');
