create or replace view yoke.monologues as
select c.id, c.tenant_id, j.forum_id as conversation_id, j.branch_id, j.actor_id, j.forum_participant_id,
  case when c.id = j.monologue_id then j.state else 'compacted' end as state, c.generation, c.created_at
from yoke.conversations c join yoke_private.joins j on j.id = c.join_id;

comment on view yoke.monologues is 'Which monologue belongs to which agent, forum and branch.';
comment on column yoke.monologues.conversation_id is 'The forum.';
comment on column yoke.monologues.state is 'active, paused, left, or compacted once a newer monologue has replaced it.';
call yoke_private.allow('app', 'yoke.monologues');
