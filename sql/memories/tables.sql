-- A person who has had a memory. The row's lock guards all of theirs, and comes after those of messages.
create table yoke_private.memory_owners (
  actor_id uuid not null,
  tenant_id text not null,
  forgotten integer not null default 0, -- rises when a memory is deleted or erased
  primary key (actor_id, tenant_id),
  foreign key (actor_id, tenant_id) references yoke.actors on delete cascade
);

create table yoke.memories (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  actor_id uuid not null,
  key text not null,
  text text not null,
  written_by text not null check (written_by in ('app', 'member', 'agent')),
  source_message_id uuid,
  turn_id uuid,
  created_at timestamptz not null default yoke_private.clock(),
  primary key (id, tenant_id),
  unique (actor_id, key, tenant_id),
  foreign key (actor_id, tenant_id) references yoke_private.memory_owners on delete cascade
);
comment on table yoke.memories is
  'What is known about a person. A member sees its own, except those that the app wrote.';
comment on column yoke.memories.id is 'New each time that the text under a key is replaced, as is created_at.';
comment on column yoke.memories.actor_id is 'The person whom it is about.';
comment on column yoke.memories.written_by is 'app, member or agent.';
comment on column yoke.memories.source_message_id is 'The message that it came from, whose erasure erases it.';
comment on column yoke.memories.turn_id is 'The turn in which an agent wrote it.';

-- Every message that a memory came from. A row outlives a text that is replaced, since monologues may still hold that.
create table yoke_private.memory_sources (
  message_id uuid not null,
  memory_id uuid not null,
  tenant_id text not null,
  actor_id uuid not null,
  conversation_id uuid not null,
  primary key (message_id, memory_id, tenant_id),
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade
);
create index memory_sources_conversation on yoke_private.memory_sources (conversation_id);
