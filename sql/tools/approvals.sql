create or replace view yoke.approvals as
select c.id, c.tenant_id, v.conversation_id, v.actor_id, c.turn_id, c.name, v.input, c.decision as status,
  c.decided_by, c.reason, c.created_at, case when c.decision = 'pending' then c.due_at end as expires_at,
  c.decided_at, c.requester_actor_id, case when c.asks_requester then 'requester' else 'app' end as approver
from yoke_private.tool_calls c join yoke.tool_calls v on v.id = c.id
where c.decision is not null;

comment on view yoke.approvals is 'Tool calls that need, or needed, a person''s approval.';
comment on column yoke.approvals.status is 'pending, approved, denied, expired or cancelled.';
comment on column yoke.approvals.input is 'Exactly what runs once approved.';
comment on column yoke.approvals.approver is 'requester if that person may decide it as well as the app, or else app.';
call yoke_private.allow('app', 'yoke.approvals');
