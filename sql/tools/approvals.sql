create or replace view yoke.approvals as
select c.id, c.tenant_id, coalesce(child.root_id, v.conversation_id) as conversation_id, v.actor_id, c.turn_id,
  c.name, v.input, c.decision as status, c.decided_by, c.reason, c.created_at,
  case when c.decision = 'pending' then c.due_at end as expires_at,
  c.decided_at, c.requester_actor_id, case when c.asks_requester then 'requester' else 'app' end as approver,
  child.id as child_conversation_id
from yoke_private.tool_calls c join yoke.tool_calls v on v.id = c.id
  left join lateral (select * from yoke_private.children k where k.id = v.conversation_id limit 1) child on true
where c.decision is not null;

comment on view yoke.approvals is 'Tool calls that need, or needed, a person''s approval.';
comment on column yoke.approvals.conversation_id is 'The forum, also for a call in one of its children.';
comment on column yoke.approvals.child_conversation_id is 'The child in which the call was made, if any.';
comment on column yoke.approvals.status is 'pending, approved, denied, expired or cancelled.';
comment on column yoke.approvals.input is 'Exactly what runs once approved.';
comment on column yoke.approvals.approver is 'requester if that person may decide it as well as the app, or else app.';
call yoke_private.allow('app', 'yoke.approvals');
