create or replace view yoke.workers as
select w.id, w.hostname, w.pid, w.concurrency,
  (
    select count(*) from yoke_private.live_turns t where t.worker_id = w.id and t.status = 'running'
  )::integer as running_turns,
  w.listening, w.started_at, w.seen_at
from yoke_private.workers w
where w.seen_at > yoke_private.clock() - interval '10 seconds';

comment on view yoke.workers is 'The workers heard from in the last 10 seconds.';
comment on column yoke.workers.listening is
  'False when notifications do not reach the worker, so that it finds work by polling.';
call yoke_private.allow('app', 'yoke.workers');
