create or replace view yoke_private.pending_work as
select o.tenant_id, o.stage, o.created_at, o.error is not null as set_aside from yoke_private.outbox o
union all
select t.tenant_id, 'processor', t.created_at, false from yoke_private.live_turns t where t.status <> 'waiting'
union all
select q.tenant_id, 'delegations', q.created_at, q.error is not null from yoke_private.due_delegations q
union all
select q.tenant_id, 'handoffs', q.created_at, q.error is not null from yoke_private.due_transfers q
union all
select e.tenant_id, 'subscription:' || s.name, (e.event).created_at, false
from yoke_private.unpulled_events e join yoke_private.subscriptions s on s.id = e.subscription_id
union all
select d.tenant_id, 'delivery:' || s.name, d.queued_at, d.failures > 0
from yoke_private.deliveries d join yoke_private.subscriptions s on s.id = d.subscription_id
where d.finished_at is null;
