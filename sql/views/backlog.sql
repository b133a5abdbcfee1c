create or replace view yoke.backlog as
select w.stage, count(*)::integer as pending, (count(*) filter (where w.set_aside))::integer as set_aside,
  min(w.created_at) as oldest_at, clock_timestamp() - min(w.created_at) as age
from (
  select o.stage, o.created_at, o.error is not null as set_aside from yoke_private.outbox o
  union all
  select 'processor', t.created_at, false from yoke_private.live_turns t where t.status <> 'waiting'
  union all
  select 'subscription:' || s.name, (e.event).created_at, false
  from yoke_private.unpulled_events e join yoke_private.subscriptions s on s.id = e.subscription_id
  union all
  select 'delivery:' || s.name, d.queued_at, d.failures > 0
  from yoke_private.deliveries d join yoke_private.subscriptions s on s.id = d.subscription_id where d.finished_at is null
) w
group by w.stage;

comment on view yoke.backlog is 'Work not yet done, for each stage that has some, whether or not a worker is running.';
comment on column yoke.backlog.set_aside is 'How many of the pending rows have failed. See yoke.set_aside and yoke.deliveries.';
call yoke_private.allow('app', 'yoke.backlog');
