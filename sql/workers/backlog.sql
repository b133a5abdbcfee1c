create or replace view yoke.backlog as
select w.stage, count(*)::integer as pending, (count(*) filter (where w.set_aside))::integer as set_aside,
  min(w.created_at) as oldest_at, yoke_private.clock() - min(w.created_at) as age
from yoke_private.pending_work w
group by w.stage;

comment on view yoke.backlog is 'Work not yet done, for each stage that has some, whether or not a worker is running.';
comment on column yoke.backlog.set_aside is
  'How many of the pending rows have failed. See yoke.set_aside and yoke.deliveries.';
call yoke_private.allow('app', 'yoke.backlog');
