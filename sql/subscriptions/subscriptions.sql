create or replace view yoke.subscriptions as
select s.name, s.kind <> 'pull' as is_bridge, s.types, s.only_tenant_id as tenant_id,
  s.only_conversation_id as conversation_id, s.include_monologues, q.pending, q.oldest_at, s.created_at
from yoke_private.subscriptions s, lateral (
  select count(*)::integer as pending, min(q.created_at) as oldest_at from (
    select (e.event).created_at from yoke_private.unpulled_events e where e.subscription_id = s.id
    union all
    select d.queued_at from yoke_private.deliveries d where d.subscription_id = s.id and d.finished_at is null
  ) q
) q;

comment on view yoke.subscriptions is 'Each subscription and bridge, with its filters and what it has yet to take.';
call yoke_private.allow('app', 'yoke.subscriptions');
