create or replace view yoke.set_aside as
select o.id, o.tenant_id, o.stage, j.forum_id as conversation_id, j.actor_id, o.message_id,
  o.attempts, o.error, o.retry_at, o.created_at
from yoke_private.outbox o join yoke_private.joins j on j.id = o.join_id
where o.retry_at is not null;

comment on view yoke.set_aside is
  'Copies that ingestion or egress failed to make. '
  'Each is retried with back-off, and holds back only the later ones of its agent and forum.';
call yoke_private.allow('app', 'yoke.set_aside');
