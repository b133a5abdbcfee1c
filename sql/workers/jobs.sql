create or replace view yoke.jobs as
select j.task_identifier as task, null::uuid as turn_id, null::text as tenant_id,
  case when j.locked_at is null then 'queued' else 'running' end as status,
  j.attempts::integer, j.last_error,
  (select w.id from yoke_private.workers w where w.job_pool = j.locked_by) as worker_id,
  j.run_at, j.locked_at
from yoke_worker.jobs j
union all
select 'processor', t.id, t.tenant_id, t.status,
  t.failures + t.outages + t.crashes + (t.status = 'running')::integer, t.error, t.worker_id,
  t.run_at, t.claimed_at
from yoke_private.live_turns t
where t.status <> 'waiting';

comment on view yoke.jobs is
  'What workers are doing or will do: each Graphile Worker job, '
  'and each turn that the processor task holds or has yet to take.';
comment on column yoke.jobs.turn_id is 'Null for the task''s own job, which lasts while there is traffic.';
call yoke_private.allow('app', 'yoke.jobs');
