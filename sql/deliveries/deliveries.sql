create or replace view yoke.deliveries as
select d.id, d.tenant_id, s.name as bridge, d.conversation_id, d.message_id, (d.event).id as event_id,
  (d.event).type as event_type, d.status, d.attempts, d.pieces_sent, d.in_doubt_at is not null as in_doubt, d.error,
  case when d.status = 'pending' and d.failures > 0 then d.run_at end as retry_at, (d.event).created_at, d.finished_at
from yoke_private.deliveries d join yoke_private.subscriptions s on s.id = d.subscription_id;

comment on view yoke.deliveries is
  'What bridges have sent, or have yet to send. Each bridge sends a conversation''s deliveries in order.';
comment on column yoke.deliveries.status is
  'pending, sending, sent, skipped (there was nothing to send) or failed. See delivery_retry.';
comment on column yoke.deliveries.in_doubt is 'The current piece may have arrived, though no answer said so.';
call yoke_private.allow('app', 'yoke.deliveries');
