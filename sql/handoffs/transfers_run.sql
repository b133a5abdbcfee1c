-- Tries a few of the due transfers, and says how many it tried and how many are over. It comes to hold several forums,
-- in no order, so it hardly waits for one. A transfer that must wait goes to the back of the queue.
create or replace function yoke_private.transfers_run(out tried integer, out ended integer)
language plpgsql set lock_timeout = '10ms' as $$
declare
  v_call_id uuid;
  v_is_over boolean;
  v_error text;
begin
  select 0, 0 into tried, ended;
  for v_call_id in
    select q.call_id
    from (select * from yoke_private.due_transfers q where q.retry_at <= yoke_private.now() order by q.retry_at) due,
      lateral (select * from yoke_private.transfers q where q.call_id = due.call_id for update skip locked) q
    limit 10
  loop
    select tried + 1, false, null into tried, v_is_over, v_error;
    begin
      v_is_over := yoke_private.transfer_finish(v_call_id);
    exception
      when lock_not_available then
        null;
      when others then
        v_error := sqlerrm;
    end;

    if v_is_over then
      ended := ended + 1;
      delete from yoke_private.transfers q where q.call_id = v_call_id;
    else
      update yoke_private.transfers q set
        error = v_error,
        retry_at = yoke_private.clock() + case when v_error is null then interval '0' else interval '5 seconds' end
      where q.call_id = v_call_id;
    end if;
  end loop;
end $$;

call yoke_private.pin_plans('yoke_private.transfers_run');
