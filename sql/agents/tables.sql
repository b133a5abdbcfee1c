-- An agent's place in a forum: one for each stint, and one more for each branch that it hears.
-- The row lock of the current monologue guards the join, its live turn and that turn's tool calls.
create table yoke_private.joins (
  id uuid not null,
  tenant_id text not null,
  forum_id uuid not null,
  branch_id uuid,
  actor_id uuid not null,
  forum_participant_id uuid not null,
  monologue_id uuid not null,
  monologue_participant_id uuid not null,
  state text not null check (state in ('active', 'paused', 'left')),
  -- These two spare an agent that has nothing to do with children the lookups for them.
  root_id uuid, -- the forum at the top, if forum_id is a child
  has_delegated boolean, -- true once it has asked a sub-agent
  primary key (id, tenant_id),
  unique (monologue_id, tenant_id),
  foreign key (forum_id, tenant_id) references yoke.conversations on delete cascade
);
create index joins_forum on yoke_private.joins (forum_id);
create index joins_timeline on yoke_private.joins (coalesce(branch_id, forum_id));
