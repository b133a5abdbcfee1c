create or replace view yoke.schedules as
select s.id, s.tenant_id, j.forum_id as conversation_id, j.branch_id, j.actor_id, s.prompt, s.cron, s.time_zone,
  s.next_run_at, s.last_run_at, s.paused,
  exists (select from yoke_private.follow_ups f where f.call_id = s.id) as by_agent,
  s.error, s.created_at
from yoke_private.schedules s join yoke_private.joins j on j.id = s.join_id and j.tenant_id = s.tenant_id;

comment on view yoke.schedules is 'The timers that have yet to fire.';
comment on column yoke.schedules.cron is 'Null for a timer that fires once.';
comment on column yoke.schedules.next_run_at is
  'In the past while the timer waits for a worker, or for its paused or busy agent.';
comment on column yoke.schedules.by_agent is 'The agent set it with schedule_follow_up.';
comment on column yoke.schedules.error is 'Why the timer has stopped: the server no longer knows its time zone.';
call yoke_private.allow('app', 'yoke.schedules');
