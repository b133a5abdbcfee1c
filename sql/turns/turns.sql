-- The union has no join or filter inside it, so that `order by id` can merge the two tables' indexes and need no sort.
-- The tokens are subqueries, which cost nothing unless they are selected.
create or replace view yoke.turns as
select t.id, t.tenant_id, j.forum_id as conversation_id, j.branch_id, j.actor_id, t.status, t.steps,
  (select coalesce(sum(u.input_tokens), 0)::bigint from yoke_private.usage u where u.turn_id = t.id) as input_tokens,
  (select coalesce(sum(u.output_tokens), 0)::bigint from yoke_private.usage u where u.turn_id = t.id) as output_tokens,
  t.error, t.created_at, t.started_at, t.finished_at, t.requester_actor_id,
  (select o.value from yoke_private.outputs o where o.turn_id = t.id and t.status = 'done') as output
from (
  select id, tenant_id, join_id, status, steps, error, created_at, started_at, null::timestamptz as finished_at,
    requester_actor_id, only_chores
  from yoke_private.live_turns
  union all
  select id, tenant_id, join_id, status, steps, error, created_at, started_at, finished_at, requester_actor_id, false
  from yoke_private.ended_turns
) t join yoke_private.joins j on j.id = t.join_id
where not t.only_chores;

comment on view yoke.turns is 'An agent''s work from new input to its last output.';
comment on column yoke.turns.conversation_id is 'The forum.';
comment on column yoke.turns.status is
  'queued, running, waiting (for an approval, an external tool, a sub-agent, a hand-over or a held reply), '
  'done, failed or cancelled.';
comment on column yoke.turns.input_tokens is 'The sum of the turn''s rows in yoke.usage, as is output_tokens.';
comment on column yoke.turns.error is 'Why the turn failed, or why it is queued again.';
comment on column yoke.turns.requester_actor_id is
  'The person who wrote all the input that the turn answers. Null if there is no one such person.';
comment on column yoke.turns.output is 'The value with which the turn ended, if its agent has an output schema.';
call yoke_private.allow('app', 'yoke.turns');
