-- Notices that the server's clock has gone back, as it can in a failover, and takes back with it the times that measure
-- a silence or a delay. Left in the future, they would keep dead workers alive and queued work waiting.
create or replace function yoke_private.clock_follow(p_worker_id uuid) returns void
language plpgsql as $$
declare
  v_ahead interval;
  v_now timestamptz;
begin
  select greatest(
    max(w.seen_at),
    -- With no worker running, only the turns show what time it was.
    case when bool_or(w.id = p_worker_id) is not true then (select max(t.created_at) from yoke_private.live_turns t) end
  ) - yoke_private.clock()
  into v_ahead from yoke_private.workers w;
  if (v_ahead > interval '1 second') is not true then
    return;
  end if;

  v_now := yoke_private.clock();
  update yoke_private.uptime u set since = v_now where u.since > v_now;
  update yoke_private.workers w set
    seen_at = least(w.seen_at, v_now), steady_since = least(w.steady_since, v_now),
    started_at = least(w.started_at, v_now)
  where w.id = any (array(select id from yoke_private.workers for update skip locked));
  update yoke_private.live_turns t set
    run_at = case when t.run_at > v_now then t.run_at - v_ahead else t.run_at end,
    claimed_at = case when t.claimed_at > v_now then v_now else t.claimed_at end,
    created_at = least(t.created_at, v_now)
  where t.id = any (array(select id from yoke_private.live_turns for update skip locked));
  update yoke_private.outbox o set retry_at = o.retry_at - v_ahead
  where o.ctid = any (array(select ctid from yoke_private.outbox where retry_at > v_now for update skip locked));
  update yoke_private.deliveries d set run_at = d.run_at - v_ahead, in_doubt_at = d.in_doubt_at - v_ahead
  where d.id = any (array(
    select id from yoke_private.deliveries where finished_at is null and run_at > v_now for update skip locked
  ));
end $$;
