-- Keys lead with the id, so a lookup by id alone uses them, and end with the tenant, so no reference crosses tenants.

create table yoke.actors (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  key text,
  is_agent boolean not null default false,
  metadata jsonb not null default '{}',
  created_at timestamptz not null default yoke_private.now(),
  primary key (id, tenant_id)
);
create unique index actors_key on yoke.actors (tenant_id, key) where key is not null;
comment on table yoke.actors is 'A chat identity: a person, a system or an agent. Its display name is metadata.name.';
comment on column yoke.actors.key is 'The app''s own id for this actor.';

create table yoke.actor_instances (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  actor_id uuid not null,
  name text not null,
  config jsonb,
  version integer not null default 1,
  created_at timestamptz not null default yoke_private.now(),
  primary key (id, tenant_id),
  unique (name, tenant_id),
  unique (actor_id, tenant_id),
  foreign key (actor_id, tenant_id) references yoke.actors on delete cascade
);
-- The condition keeps the index for paging by id. A plan made on an empty table would use it to find a name.
create index actor_instances_tenant on yoke.actor_instances (tenant_id, id) where id is not null;
comment on table yoke.actor_instances is 'The agent behind an actor. People have none.';
comment on column yoke.actor_instances.config is 'Overlays the entry of this name in the worker''s configuration file.';
comment on column yoke.actor_instances.version is 'Rises when the config is replaced.';

create table yoke.conversations (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  key text,
  metadata jsonb not null default '{}',
  join_id uuid,
  generation integer,
  last_seq integer not null default 0,
  last_message_at timestamptz,
  erasures integer not null default 0,
  created_at timestamptz not null default yoke_private.now(),
  primary key (id, tenant_id)
) with (fillfactor = 70);
create unique index conversations_key on yoke.conversations (key, tenant_id) where key is not null;
create index conversations_forums on yoke.conversations (tenant_id, id) where join_id is null;
create index conversations_monologues on yoke.conversations (join_id, generation) where join_id is not null;
comment on table yoke.conversations is 'A forum that people see, or an agent''s private monologue.';
comment on column yoke.conversations.key is 'The app''s own id for this conversation.';
comment on column yoke.conversations.join_id is 'Null for a forum. For a monologue, the agent''s join that owns it.';
comment on column yoke.conversations.generation is 'For a monologue, how many compactions came before it.';
comment on column yoke.conversations.last_seq is 'The seq of the latest message.';
comment on column yoke.conversations.erasures is
  'Rises when a message is erased, or marked as refused or withheld, so that a cached transcript is read again.';

create table yoke.participants (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  conversation_id uuid not null,
  actor_id uuid not null,
  joined_at timestamptz not null default yoke_private.clock(),
  left_at timestamptz,
  metadata jsonb not null default '{}',
  primary key (id, tenant_id),
  unique (conversation_id, id, tenant_id),
  foreign key (conversation_id, tenant_id) references yoke.conversations on delete cascade,
  foreign key (actor_id, tenant_id) references yoke.actors
);
create unique index participants_active on yoke.participants (actor_id, conversation_id, tenant_id)
  where left_at is null;
create index participants_actor on yoke.participants (actor_id, conversation_id);
create index participants_left on yoke.participants (actor_id) where left_at is not null;
comment on table yoke.participants is 'One stint of an actor in a conversation. It is active while left_at is null.';
comment on column yoke.participants.metadata is
  'For an agent: monologueId names its monologue, and respond overrides its setting.';

create table yoke.branches (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  conversation_id uuid not null,
  forked_from_message_id uuid not null,
  parent_branch_id uuid,
  fork_seq integer not null,
  created_at timestamptz not null default yoke_private.now(),
  primary key (id, tenant_id),
  unique (conversation_id, id, tenant_id),
  foreign key (conversation_id, tenant_id) references yoke.conversations on delete cascade
);
create index branches_fork on yoke.branches (forked_from_message_id);
comment on table yoke.branches is
  'A fork of a conversation. It reads as its ancestors up to each fork, then its own messages.';
comment on column yoke.branches.parent_branch_id is 'The branch of the forked message; null for the main timeline.';
comment on column yoke.branches.fork_seq is 'The seq of the forked message.';
