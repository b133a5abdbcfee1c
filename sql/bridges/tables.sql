-- What a chat platform's threads, users and messages are in Yoke. Bridges route by these tables alone.

create table yoke_private.bridge_threads (
  tenant_id text not null,
  bridge text not null,
  external_id text not null,
  conversation_id uuid not null,
  is_direct boolean not null default false, -- nobody reads it but the one person who writes there
  primary key (external_id, bridge, tenant_id),
  unique (conversation_id, tenant_id),
  foreign key (conversation_id, tenant_id) references yoke.conversations on delete cascade
);

create table yoke_private.bridge_users (
  tenant_id text not null,
  bridge text not null,
  external_id text not null,
  actor_id uuid not null,
  primary key (external_id, bridge, tenant_id),
  unique (actor_id, tenant_id),
  foreign key (actor_id, tenant_id) references yoke.actors on delete cascade deferrable initially deferred
);

create table yoke_private.bridge_messages (
  tenant_id text not null,
  bridge text not null,
  external_id text not null,
  message_id uuid not null,
  changed_at numeric not null, -- by the platform's clock; an event that is no newer is a repeat, or was overtaken
  primary key (external_id, bridge, tenant_id),
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade
);
create index bridge_messages_message on yoke_private.bridge_messages (message_id);

-- Events that may have overtaken the one they depend on: a thread's opening message, or the message they change.
create table yoke_private.early_events (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  bridge text not null,
  external_id text not null,
  thread text,
  event jsonb not null,
  expires_at timestamptz not null,
  primary key (id, tenant_id)
);
create index early_events_message on yoke_private.early_events (external_id);
create index early_events_thread on yoke_private.early_events (thread) where thread is not null;
create index early_events_expiry on yoke_private.early_events (expires_at);
