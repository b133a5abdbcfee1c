create or replace view yoke.usage as
select u.id, u.tenant_id, u.conversation_id, u.turn_id, u.agent, u.requester_actor_id, u.model, u.purpose,
  u.input_tokens, u.cache_read_tokens, u.cache_write_tokens, u.output_tokens, u.reasoning_tokens, u.cost, u.created_at,
  u.child_conversation_id
from yoke_private.usage u;

comment on view yoke.usage is
  'Each model call that reported tokens, whether or not its answer was kept. Rows outlive their conversation, and go '
  'with their tenant.';
comment on column yoke.usage.conversation_id is 'The forum, also for a call in one of its children.';
comment on column yoke.usage.child_conversation_id is 'The child in which the call was made, if any.';
comment on column yoke.usage.model is 'Null for a turn of 0.1.0, which has one row for all its calls.';
comment on column yoke.usage.purpose is 'step, summary, tool (a tool''s llm.infer) or probe.';
comment on column yoke.usage.input_tokens is 'Includes those read from and written to the cache.';
comment on column yoke.usage.output_tokens is 'Includes the reasoning.';
comment on column yoke.usage.cost is 'In US dollars. Null when the model has no price.';
call yoke_private.allow('app', 'yoke.usage');
