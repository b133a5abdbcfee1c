-- The union has no join or filter inside it, so that `order by id` can merge the two tables' indexes instead of sorting.
create or replace view yoke.turns as
select t.id, t.tenant_id, j.forum_id as conversation_id, j.branch_id, j.actor_id, t.status, t.steps,
  t.input_tokens, t.output_tokens, t.error, t.created_at, t.started_at, t.finished_at
from (
  select id, tenant_id, join_id, status, steps, input_tokens, output_tokens, error, created_at, started_at,
    null::timestamptz as finished_at, only_compacts
  from yoke_private.live_turns
  union all
  select id, tenant_id, join_id, status, steps, input_tokens, output_tokens, error, created_at, started_at, finished_at, false
  from yoke_private.ended_turns
) t join yoke_private.joins j on j.id = t.join_id
where not t.only_compacts;

comment on view yoke.turns is 'An agent''s work from new input to its last output.';
comment on column yoke.turns.conversation_id is 'The forum.';
comment on column yoke.turns.status is 'queued, running, waiting (for an approval or an external tool), done, failed or cancelled.';
comment on column yoke.turns.error is 'Why the turn failed, or why its step is to be tried again.';
call yoke_private.allow('app', 'yoke.turns');
