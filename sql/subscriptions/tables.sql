create table yoke_private.subscriptions (
  id uuid primary key default yoke_private.new_id(),
  name text not null unique,
  -- pull: a consumer takes the events. events: a bridge is sent them. replies: a bridge is sent agents' messages in its
  -- threads.
  kind text not null check (kind in ('pull', 'events', 'replies')),
  types text[],
  only_tenant_id text,
  only_conversation_id uuid,
  include_monologues boolean not null,
  created_at timestamptz not null default yoke_private.now()
);
-- By the narrowest filter, so that an event never looks at the subscriptions of other tenants and conversations.
create index subscriptions_scope
  on yoke_private.subscriptions (coalesce(only_conversation_id::text, only_tenant_id, ''));

-- The two queues hold copies of stream rows, so pruning the stream takes nothing from them. They have no foreign keys,
-- so a post locks nothing that a consumer can hold.

create table yoke_private.unpulled_events (
  subscription_id uuid not null,
  position bigint generated always as identity,
  tenant_id text not null,
  conversation_id uuid not null,
  event yoke.stream not null,
  primary key (subscription_id, position, tenant_id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0);
create index unpulled_events_lane on yoke_private.unpulled_events (conversation_id, subscription_id, position);

-- A lane is one bridge's unfinished deliveries for one conversation. Only the first of a lane is sent.
create table yoke_private.deliveries (
  id uuid not null default yoke_private.new_id(),
  subscription_id uuid not null,
  position bigint generated always as identity,
  tenant_id text not null,
  conversation_id uuid not null,
  message_id uuid,
  event yoke.stream not null,
  status text not null default 'pending',
  run_at timestamptz default yoke_private.now(), -- null while it waits for an earlier one of its lane
  worker_id uuid,
  attempts integer not null default 0, -- also the fence: a worker's write must carry the current value
  failures integer not null default 0, -- of the current piece
  pieces_sent integer not null default 0,
  in_doubt_at timestamptz, -- set while the current piece may have arrived without our knowing
  error text,
  queued_at timestamptz not null default yoke_private.now(),
  finished_at timestamptz,
  primary key (id, tenant_id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000);
create index deliveries_message on yoke_private.deliveries (conversation_id, message_id);
create index deliveries_lane on yoke_private.deliveries (subscription_id, conversation_id, position)
  where finished_at is null;
create index deliveries_due on yoke_private.deliveries (subscription_id, run_at)
  where status = 'pending' and run_at is not null;
create index deliveries_sending on yoke_private.deliveries (run_at) where status = 'sending';
create index deliveries_failed on yoke_private.deliveries (tenant_id, id) where status = 'failed';
create index deliveries_finished on yoke_private.deliveries (status, finished_at) where finished_at is not null;
