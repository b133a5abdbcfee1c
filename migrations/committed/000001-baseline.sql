--! Previous: -
--! Hash: sha1:a25b86e6f37f140666c27bf80f6706cee0fd53a0
--! Message: Baseline

-- The whole schema, in the order it is created. Schemas yoke and yoke_worker already exist.
create schema yoke_private;

-- Helpers that tables and other files are declared with
-- support/new_id.sql
-- A version 7 uuid whose spare bits carry the fraction of the millisecond, so ids sort by creation time.
create or replace function yoke_private.new_id() returns uuid
language plpgsql volatile as $$
declare
  v_ticks bigint := date_part('epoch', clock_timestamp()) * 1000 * 4096;
begin
  return encode(
    int8send(((v_ticks >> 12) << 16) | x'7000'::int | (v_ticks & 4095)) || substr(uuid_send(gen_random_uuid()), 9),
    'hex'
  );
end $$;

-- support/notify.sql
-- Commits that notify queue on one cluster-wide lock. `yoke.notify = off` avoids it and leaves waking to the poll.
create or replace function yoke_private.notify(p_channel text, p_payload text) returns void
language sql volatile as $$
  select case when current_setting('yoke.notify', true) is distinct from 'off' then pg_notify(p_channel, p_payload) end
$$;

-- support/pin_plans.sql
-- Queue tables swing between empty and large, and a plan cached while one was empty would scan it for ever.
-- An entry point that is pinned, and all that it calls, plans once and reads by index whatever the statistics say.
create or replace procedure yoke_private.pin_plans(p_function regproc)
language plpgsql as $$
begin
  execute format(
    'alter function %s set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
     set enable_hashjoin = off set enable_mergejoin = off set enable_memoize = off set jit = off',
    p_function::oid::regprocedure
  );
end $$;

-- support/to_uuid.sql
-- Null where a cast would raise.
create or replace function yoke_private.to_uuid(p_text text) returns uuid
language sql immutable
return case when p_text ~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' then p_text::uuid end;

-- support/wake.sql
-- Tells every worker, on commit, that a task has work. Repeats within a transaction collapse.
create or replace function yoke_private.wake(p_task text) returns void
language sql volatile as $$
  select yoke_private.notify('yoke_wake', p_task)
$$;


-- Tables
-- tables/access.sql
-- The lowest level that may call a function, or read a table or view. Without a row, only the owner may.
create table yoke_private.access_rules (
  object text primary key, -- qualified, without arguments
  level text not null check (level in ('owner', 'app', 'member'))
);

-- tables/conversations.sql
-- Keys lead with the id, so a lookup by id alone uses them, and end with the tenant, so no reference crosses tenants.

create table yoke.actors (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  key text,
  is_agent boolean not null default false,
  metadata jsonb not null default '{}',
  created_at timestamptz not null default now(),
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
  created_at timestamptz not null default now(),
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
  created_at timestamptz not null default now(),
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
comment on column yoke.conversations.erasures is 'Rises when a message is erased, or marked as refused or withheld, so that a cached transcript is read again.';

create table yoke.participants (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  conversation_id uuid not null,
  actor_id uuid not null,
  joined_at timestamptz not null default clock_timestamp(),
  left_at timestamptz,
  metadata jsonb not null default '{}',
  primary key (id, tenant_id),
  unique (conversation_id, id, tenant_id),
  foreign key (conversation_id, tenant_id) references yoke.conversations on delete cascade,
  foreign key (actor_id, tenant_id) references yoke.actors
);
create unique index participants_active on yoke.participants (actor_id, conversation_id, tenant_id) where left_at is null;
create index participants_actor on yoke.participants (actor_id, conversation_id);
comment on table yoke.participants is 'One stint of an actor in a conversation. It is active while left_at is null.';
comment on column yoke.participants.metadata is 'For an agent: monologueId names its monologue, and respond overrides its setting.';

create table yoke.branches (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  conversation_id uuid not null,
  forked_from_message_id uuid not null,
  parent_branch_id uuid,
  fork_seq integer not null,
  created_at timestamptz not null default now(),
  primary key (id, tenant_id),
  unique (conversation_id, id, tenant_id),
  foreign key (conversation_id, tenant_id) references yoke.conversations on delete cascade
);
create index branches_fork on yoke.branches (forked_from_message_id);
comment on table yoke.branches is 'A fork of a conversation. It reads as its ancestors up to each fork, then its own messages.';
comment on column yoke.branches.parent_branch_id is 'The branch of the forked message; null for the main timeline.';
comment on column yoke.branches.fork_seq is 'The seq of the forked message.';

-- tables/messages.sql
create table yoke.messages (
  id uuid not null,
  tenant_id text not null,
  conversation_id uuid not null,
  seq integer not null,
  type text not null,
  author_participant_id uuid,
  body jsonb not null,
  branch_id uuid,
  created_at timestamptz not null,
  erased_at timestamptz,
  source_message_id uuid,
  turn_id uuid,
  in_monologue boolean not null,
  gate text,
  trace jsonb,
  primary key (id, tenant_id),
  unique (conversation_id, seq, tenant_id),
  foreign key (conversation_id, tenant_id) references yoke.conversations on delete cascade,
  foreign key (conversation_id, author_participant_id, tenant_id) references yoke.participants (conversation_id, id, tenant_id),
  foreign key (conversation_id, branch_id, tenant_id) references yoke.branches (conversation_id, id, tenant_id)
);
-- Backs "exactly once": a message has at most one copy in any conversation.
create unique index messages_copies on yoke.messages (source_message_id, conversation_id, tenant_id)
  where source_message_id is not null;
create index messages_on_branch on yoke.messages (branch_id, seq) where branch_id is not null;
-- Without these, deleting a conversation would read all its messages again for each stint and each branch.
create index messages_author_key on yoke.messages (author_participant_id, conversation_id, tenant_id) where author_participant_id is not null;
create index messages_branch_key on yoke.messages (branch_id, conversation_id, tenant_id) where branch_id is not null;
create index messages_awaiting_turn on yoke.messages (coalesce(turn_id, conversation_id)) where gate = 'answer' and turn_id is null;
alter table yoke.branches add foreign key (forked_from_message_id, tenant_id) references yoke.messages on delete cascade;
comment on table yoke.messages is 'What was said, in forums and monologues alike.';
comment on column yoke.messages.seq is 'Counts 1, 2, 3 without gaps in each conversation, in commit order.';
comment on column yoke.messages.author_participant_id is 'Null for the system.';
comment on column yoke.messages.body is '{parts, meta}. An erased message has no parts.';
comment on column yoke.messages.branch_id is 'Null on the main timeline.';
comment on column yoke.messages.source_message_id is 'The message that Yoke copied this one from.';
comment on column yoke.messages.turn_id is 'The turn that took this input or wrote this output.';
comment on column yoke.messages.gate is 'For input in a monologue: answer, or the reason why it is only context.';
comment on column yoke.messages.trace is 'In a monologue: who spoke, or what a model step saw and cost.';

create table yoke.message_relations (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  message_id uuid not null,
  relation_type text not null check (relation_type in ('reply', 'edit', 'reaction', 'mirror')),
  target_message_id uuid not null,
  created_at timestamptz not null default now(),
  primary key (id, tenant_id),
  unique (message_id, relation_type, target_message_id, tenant_id),
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade,
  foreign key (target_message_id, tenant_id) references yoke.messages on delete cascade
);
create index message_relations_target on yoke.message_relations (target_message_id);
comment on table yoke.message_relations is 'A message''s link to the one it replies to, edits, reacts to or mirrors.';

create table yoke_private.client_msg_ids (
  tenant_id text not null,
  conversation_id uuid not null,
  author text not null, -- an actor's id, or 'system'
  client_msg_id text not null,
  message_id uuid not null,
  primary key (conversation_id, author, client_msg_id, tenant_id),
  foreign key (conversation_id, tenant_id) references yoke.conversations on delete cascade
);

-- A message on its way into yoke_private.append.
create type yoke_private.draft as (
  tenant_id text,
  conversation_id uuid,
  body jsonb,
  type text,
  author_participant_id uuid,
  branch_id uuid,
  relations jsonb,
  source_message_id uuid,
  turn_id uuid,
  in_monologue boolean,
  gate text,
  trace jsonb
);

-- tables/blobs.sql
create table yoke.blobs (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  mime_type text not null,
  size_bytes bigint not null,
  sha256 text not null,
  storage_key text not null,
  filename text,
  width integer,
  height integer,
  duration_ms integer,
  uploader_actor_id uuid,
  metadata jsonb not null default '{}',
  created_at timestamptz not null default now(),
  primary key (id, tenant_id),
  unique (storage_key, tenant_id)
);
comment on table yoke.blobs is 'What is known about a file whose bytes are in object storage.';
comment on column yoke.blobs.storage_key is 'The object''s path below the tenant''s own prefix.';

create table yoke_private.blob_uses (
  tenant_id text not null,
  blob_id uuid not null,
  message_id uuid not null,
  conversation_id uuid not null,
  primary key (message_id, blob_id, tenant_id),
  foreign key (blob_id, tenant_id) references yoke.blobs on delete cascade,
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade
);
create index blob_uses_blob on yoke_private.blob_uses (blob_id, conversation_id);

-- The objects of deleted blobs, until a worker has removed them. It has no tenant_id, and so outlasts tenant_delete.
create table yoke_private.blob_trash (
  path text primary key,
  due_at timestamptz not null default now()
);
create index blob_trash_due on yoke_private.blob_trash (due_at);

-- tables/stream.sql
create table yoke.stream (
  id uuid not null,
  tenant_id text not null,
  conversation_id uuid not null,
  type text not null,
  payload jsonb not null,
  created_at timestamptz not null,
  primary key (id, tenant_id)
);
create index stream_conversation on yoke.stream (conversation_id);
comment on table yoke.stream is 'What happened, as ids without content. Rows are pruned after a retention period.';
comment on column yoke.stream.id is 'For conversation.message.posted, this is also the message''s id.';

create table yoke_private.settings (
  singleton boolean primary key default true check (singleton),
  stream_retention interval not null default '7 days',
  tools_version integer not null default 0
);
insert into yoke_private.settings default values;

-- tables/engine.sql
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
  primary key (id, tenant_id),
  unique (monologue_id, tenant_id),
  foreign key (forum_id, tenant_id) references yoke.conversations on delete cascade
);
create index joins_forum on yoke_private.joins (forum_id);
create index joins_timeline on yoke_private.joins (coalesce(branch_id, forum_id));

-- The busy tables below have no foreign keys: checking them would cost more than writing the rows.

-- A copy still to be made. It is deleted in the transaction that makes the copy.
create table yoke_private.outbox (
  stage text not null,
  id bigint generated always as identity,
  tenant_id text not null,
  join_id uuid not null,
  message_id uuid, -- null when the row announces the end of a turn, behind that turn's text
  turn_id uuid,
  note text, -- for ingestion, a gate decided beforehand; for the end of a turn, its status
  attempts integer not null default 0,
  error text,
  retry_at timestamptz,
  created_at timestamptz not null default now(),
  primary key (stage, id, tenant_id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0);
create index outbox_set_aside on yoke_private.outbox (retry_at) where retry_at is not null;

-- Live turns are kept apart from ended ones, so that the table with all the churn stays small enough to vacuum often.
create table yoke_private.live_turns (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  join_id uuid not null,
  monologue_id uuid not null,
  status text not null default 'queued',
  compaction_requested boolean not null default false,
  only_compacts boolean not null default false,
  run_at timestamptz not null default clock_timestamp(),
  worker_id uuid,
  fence integer not null default 0, -- rises whenever a worker gains or loses the turn; a write must carry the current value
  steps integer not null default 0,
  steps_before_retry integer not null default 0,
  open_calls integer not null default 0,
  ends_after_calls boolean not null default false,
  failures integer not null default 0, -- of the current step
  crashes integer not null default 0,
  input_tokens bigint not null default 0,
  output_tokens bigint not null default 0,
  error text,
  created_at timestamptz not null default clock_timestamp(),
  started_at timestamptz,
  claimed_at timestamptz,
  primary key (id, tenant_id),
  unique (monologue_id, tenant_id)
) with (fillfactor = 70, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0);
create index live_turns_queued on yoke_private.live_turns (tenant_id, run_at) where status = 'queued';
create index live_turns_running on yoke_private.live_turns (worker_id) where status = 'running';
create index live_turns_suspect on yoke_private.live_turns (crashes) where crashes >= 3;

create table yoke_private.ended_turns (
  id uuid not null,
  tenant_id text not null,
  join_id uuid not null,
  status text not null,
  fence integer not null,
  steps integer not null,
  input_tokens bigint not null,
  output_tokens bigint not null,
  error text,
  created_at timestamptz not null,
  started_at timestamptz,
  finished_at timestamptz not null default clock_timestamp(),
  primary key (id, tenant_id)
);
create index ended_turns_join on yoke_private.ended_turns (join_id, id);
create index ended_turns_stopped on yoke_private.ended_turns (tenant_id, status, id) where status <> 'done';
create index ended_turns_failed on yoke_private.ended_turns (finished_at) where status = 'failed';

create table yoke_private.daily_usage (
  tenant_id text not null,
  actor_id uuid not null,
  day date not null,
  tokens bigint not null,
  primary key (actor_id, day, tenant_id)
) with (fillfactor = 50);

create table yoke_private.workers (
  id uuid primary key,
  job_pool text not null, -- Graphile Worker's locked_by
  hostname text not null,
  pid integer not null,
  concurrency integer not null,
  listening boolean not null,
  has_listened boolean not null, -- so it has a direct connection, which closes as soon as the process dies
  started_at timestamptz not null default now(),
  seen_at timestamptz not null default now(),
  steady_since timestamptz not null default '-infinity' -- the end of its latest gap in heartbeats
) with (fillfactor = 20);

-- Unlogged, so crash recovery and failover empty it.
create unlogged table yoke_private.uptime (
  postmaster_started_at timestamptz primary key,
  since timestamptz not null default now()
);

-- What a worker asks to have stored. See yoke_private.turns_commit.
create type yoke_private.turn_change as (
  "turnId" uuid,
  fence integer,
  step jsonb,
  results jsonb,
  swap jsonb,
  failure jsonb,
  release jsonb,
  refused integer[],
  spent jsonb
);

-- tables/tools.sql
create table yoke_private.tools (
  name text primary key,
  description text not null,
  input_schema jsonb not null,
  handler text, -- a function's signature; null for an external tool
  approval boolean not null,
  timeout interval,
  approval_timeout interval
);

-- The input stays in the step's message, so what is approved is what runs, and erasing the message erases it.
create table yoke_private.tool_calls (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  join_id uuid not null,
  turn_id uuid not null,
  message_id uuid not null,
  tool_call_id text not null,
  name text not null,
  kind text not null check (kind in ('worker', 'sql', 'external')),
  repeatable boolean not null,
  timeout interval not null,
  status text not null check (status in ('approval', 'ready', 'running', 'done')),
  fence integer, -- of the claim under which a worker started it
  attempts integer not null default 0,
  due_at timestamptz, -- when an approval expires, or an external call times out
  claimed_until timestamptz,
  decision text check (decision in ('pending', 'approved', 'denied', 'expired', 'cancelled')),
  decided_by text,
  decided_at timestamptz,
  reason text,
  is_error boolean,
  created_at timestamptz not null default clock_timestamp(),
  started_at timestamptz,
  finished_at timestamptz,
  primary key (id, tenant_id),
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade
);
create index tool_calls_turn on yoke_private.tool_calls (turn_id);
create index tool_calls_join on yoke_private.tool_calls (join_id, id);
create index tool_calls_message on yoke_private.tool_calls (message_id);
create index tool_calls_due on yoke_private.tool_calls (due_at) where due_at is not null;
create index tool_calls_claimable on yoke_private.tool_calls (name, id) where kind = 'external' and status in ('ready', 'running');
create index tool_calls_approvals on yoke_private.tool_calls (decision, tenant_id, id) where decision is not null;
create index tool_calls_join_approvals on yoke_private.tool_calls (join_id, decision, id) where decision is not null;

-- tables/schedules.sql
create table yoke_private.schedules (
  id uuid not null,
  tenant_id text not null,
  join_id uuid not null,
  prompt text not null,
  cron text,
  time_zone text not null,
  next_run_at timestamptz not null,
  last_run_at timestamptz,
  paused boolean not null, -- repeats the join's state, to keep a paused agent's timers out of the poll's index
  error text,
  created_at timestamptz not null default clock_timestamp(),
  primary key (id, tenant_id),
  foreign key (join_id, tenant_id) references yoke_private.joins on delete cascade
);
create index schedules_due on yoke_private.schedules (next_run_at) where not paused and error is null;
create index schedules_join on yoke_private.schedules (join_id);

-- A call of schedule_follow_up that made a timer, which has the same id. The row outlasts the timer,
-- so that a call that runs again after its timer has fired makes no second one.
create table yoke_private.follow_ups (
  call_id uuid not null,
  tenant_id text not null,
  join_id uuid not null,
  run_at timestamptz not null,
  created_at timestamptz not null default now(),
  primary key (call_id, tenant_id),
  foreign key (call_id, tenant_id) references yoke_private.tool_calls on delete cascade
);
create index follow_ups_recent on yoke_private.follow_ups (join_id, created_at);

-- tables/subscriptions.sql
create table yoke_private.subscriptions (
  id uuid primary key default yoke_private.new_id(),
  name text not null unique,
  -- pull: a consumer takes the events. events: a bridge is sent them. replies: a bridge is sent agents' messages in its threads.
  kind text not null check (kind in ('pull', 'events', 'replies')),
  types text[],
  only_tenant_id text,
  only_conversation_id uuid,
  include_monologues boolean not null,
  created_at timestamptz not null default now()
);
-- By the narrowest filter, so that an event never looks at the subscriptions of other tenants and conversations.
create index subscriptions_scope on yoke_private.subscriptions (coalesce(only_conversation_id::text, only_tenant_id, ''));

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
  run_at timestamptz default now(), -- null while it waits for an earlier one of its lane
  worker_id uuid,
  attempts integer not null default 0, -- also the fence: a worker's write must carry the current value
  failures integer not null default 0, -- of the current piece
  pieces_sent integer not null default 0,
  in_doubt_at timestamptz, -- set while the current piece may have arrived without our knowing
  error text,
  queued_at timestamptz not null default now(),
  finished_at timestamptz,
  primary key (id, tenant_id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000);
create index deliveries_message on yoke_private.deliveries (conversation_id, message_id);
create index deliveries_lane on yoke_private.deliveries (subscription_id, conversation_id, position) where finished_at is null;
create index deliveries_due on yoke_private.deliveries (subscription_id, run_at) where status = 'pending' and run_at is not null;
create index deliveries_sending on yoke_private.deliveries (run_at) where status = 'sending';
create index deliveries_failed on yoke_private.deliveries (tenant_id, id) where status = 'failed';
create index deliveries_finished on yoke_private.deliveries (status, finished_at) where finished_at is not null;

-- tables/bridges.sql
-- What a chat platform's threads, users and messages are in Yoke. Bridges route by these tables alone.

create table yoke_private.bridge_threads (
  tenant_id text not null,
  bridge text not null,
  external_id text not null,
  conversation_id uuid not null,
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

-- tables/keys.sql
-- Only hashes are stored, so a copy of the database opens nothing.
create table yoke_private.api_keys (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  name text,
  hint text not null,
  secret_hash bytea not null,
  created_at timestamptz not null default now(),
  revoked_at timestamptz,
  primary key (id, tenant_id),
  unique (secret_hash, tenant_id)
);
create index api_keys_tenant on yoke_private.api_keys (tenant_id, id);

create table yoke_private.actor_tokens (
  secret_hash bytea not null,
  tenant_id text not null,
  key_id uuid not null,
  actor_id uuid not null,
  expires_at timestamptz not null,
  primary key (secret_hash, tenant_id),
  foreign key (key_id, tenant_id) references yoke_private.api_keys on delete cascade,
  foreign key (actor_id, tenant_id) references yoke.actors on delete cascade
);
create index actor_tokens_key on yoke_private.actor_tokens (key_id, expires_at);
create index actor_tokens_actor on yoke_private.actor_tokens (actor_id);

-- tables/drafts.sql
-- Both tables are unlogged, and have no foreign keys that could make a worker or a server wait for a lock.
-- Losing them costs viewers a draft and nothing else.

-- A server's claim that someone is watching a forum. Workers store drafts only for these.
create unlogged table yoke_private.watched_forums (
  tenant_id text not null,
  forum_id uuid not null,
  until timestamptz not null,
  primary key (forum_id, until, tenant_id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

-- The text of the step that a model is writing. It counts only while the turn still has this fence and is at this
-- step, so whatever stops the step withdraws the draft without writing here.
create unlogged table yoke_private.draft_chunks (
  tenant_id text not null,
  forum_id uuid not null,
  turn_id uuid not null,
  fence integer not null,
  steps integer not null,
  draft_id uuid not null,
  position integer not null,
  text text not null,
  primary key (turn_id, position, tenant_id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0);


-- Access
-- access/allow.sql
create or replace procedure yoke_private.allow(p_level text, variadic p_objects text[])
language sql as $$
  insert into yoke_private.access_rules (object, level) select unnest(p_objects), p_level
  on conflict (object) do update set level = excluded.level
$$;

-- access/levels.sql
-- A role has a level when it may execute that level's marker, so levels follow PostgreSQL's own role inheritance.
create or replace function yoke_private.app_level() returns boolean language sql immutable return true;
create or replace function yoke_private.member_level() returns boolean language sql immutable return true;

call yoke_private.allow('app', 'yoke_private.app_level');
call yoke_private.allow('member', 'yoke_private.member_level');

-- access/setting_actor.sql
create or replace function yoke_private.setting_actor() returns uuid
language sql stable
return yoke_private.to_uuid(current_setting('yoke.actor_id', true));

-- access/is_active.sql
create or replace function yoke_private.is_active(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from yoke.participants p
    where p.actor_id = p_actor_id and p.conversation_id = p_conversation_id and p.tenant_id = p_tenant_id and p.left_at is null
  );
end $$;

-- blobs/can_see_blob.sql
create or replace function yoke_private.can_see_blob(p_tenant_id text, p_blob_id uuid, p_actor_id uuid) returns boolean
language sql stable as $$
  select exists (
    select from yoke.blobs b
    where b.id = p_blob_id and b.tenant_id = p_tenant_id and (
      b.uploader_actor_id = p_actor_id or exists (
        select from yoke_private.blob_uses u
        where u.blob_id = b.id and yoke_private.is_active(u.tenant_id, u.conversation_id, p_actor_id)
      )
    )
  )
$$;

-- access/member_actor.sql
-- The actor that the caller is confined to, or null for a caller with `app` access.
-- Inside a definer function current_user is the owner, so the caller is its SET ROLE or else its login.
-- `yoke.level = member` lets a more trusted connection confine itself; no setting raises a level.
create or replace function yoke_private.member_actor(p_tenant_id text) returns uuid
language plpgsql stable as $$
begin
  if current_setting('yoke.level', true) is distinct from 'member' and has_function_privilege(
    coalesce(nullif(current_setting('role'), 'none'), session_user), 'yoke_private.app_level()'::regprocedure, 'execute'
  ) then
    return null;
  end if;
  if yoke_private.setting_actor() is null then
    raise exception 'a member must set yoke.tenant_id and yoke.actor_id (a uuid) in its transaction' using errcode = 'YK403';
  end if;
  if p_tenant_id is distinct from current_setting('yoke.tenant_id', true) then
    raise exception 'a member can act only in the tenant that yoke.tenant_id names' using errcode = 'YK403';
  end if;
  return yoke_private.setting_actor();
end $$;

-- access/member_conversations.sql
create or replace function yoke_private.member_conversations() returns setof uuid
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select p.conversation_id from yoke.participants p
  where p.actor_id = yoke_private.setting_actor() and p.tenant_id = current_setting('yoke.tenant_id', true) and p.left_at is null
$$;

call yoke_private.allow('member', 'yoke_private.member_conversations');

-- access/member_sees_blob.sql
create or replace function yoke_private.member_sees_blob(p_blob_id uuid) returns boolean
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.can_see_blob(current_setting('yoke.tenant_id', true), p_blob_id, yoke_private.setting_actor())
$$;

call yoke_private.allow('member', 'yoke_private.member_sees_blob');

-- access/access_objects.sql
-- Every function, table and view of Yoke, with the privilege that using it takes and the level that has it.
create or replace view yoke_private.access_objects as
select o.name, o.target, o.privilege, coalesce(r.level, 'owner') as level
from (
  select n.nspname || '.' || p.proname as name, 'execute' as privilege,
    format('routine %I.%I(%s)', n.nspname, p.proname, pg_get_function_identity_arguments(p.oid)) as target
  from pg_proc p join pg_namespace n on n.oid = p.pronamespace
  where n.nspname in ('yoke', 'yoke_private')
  union all
  select n.nspname || '.' || c.relname, 'select', format('table %I.%I', n.nspname, c.relname)
  from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where n.nspname in ('yoke', 'yoke_private') and c.relkind in ('r', 'v')
) o
left join yoke_private.access_rules r on r.object = o.name;

-- access/access_apply.sql
-- Leaves a role with exactly the privileges of a level, or with none for a null level.
create or replace function yoke_private.access_apply(p_grantee text, p_level text) returns void
language plpgsql as $$
declare
  v_object record;
begin
  execute format('revoke all on schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all routines in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all tables in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all sequences in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  if p_level is null then
    return;
  end if;
  execute format('grant usage on schema yoke to %s', p_grantee);
  for v_object in select * from yoke_private.access_objects o where o.level in ('member', p_level) loop
    execute format('grant %s on %s to %s', v_object.privilege, v_object.target, p_grantee);
  end loop;
  if p_level = 'app' then
    execute format('grant references on yoke.actors, yoke.conversations, yoke.participants, yoke.messages, yoke.blobs to %s', p_grantee);
  end if;
end $$;

-- access/access_confine.sql
create or replace function yoke.access_confine(tenant_id text, actor_id uuid, function_name text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if not exists (select from yoke_private.access_rules r where r.object = 'yoke.' || function_name and r.level = 'member') then
    raise exception 'a member cannot call %', function_name using errcode = 'YK403';
  end if;
  if not exists (select from yoke.actors a where a.id = actor_id and a.tenant_id = access_confine.tenant_id) then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  perform set_config('yoke.level', 'member', true), set_config('yoke.tenant_id', tenant_id, true), set_config('yoke.actor_id', actor_id::text, true);
end $$;

comment on function yoke.access_confine is
  'Lets a trusted connection call one function for an actor: refuses a function that members may not call, and applies a member''s rules until the transaction ends.';
call yoke_private.allow('app', 'yoke.access_confine');
call yoke_private.pin_plans('yoke.access_confine');

-- access/access_grant.sql
create or replace function yoke.access_grant(role text, level text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if level is null or level not in ('app', 'member') then
    raise exception 'level must be app or member, not %', quote_nullable(level) using errcode = 'YK400';
  end if;
  perform yoke_private.access_apply(yoke_private.check_grantee(role), level);
end $$;

comment on function yoke.access_grant is
  'Gives an existing role a level, replacing the one it had. app calls the API and reads the tables of all tenants. member acts as the one actor that the settings yoke.tenant_id and yoke.actor_id name.';
call yoke_private.allow('owner', 'yoke.access_grant');

-- access/access_revoke.sql
create or replace function yoke.access_revoke(role text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.access_apply(yoke_private.check_grantee(role), null);
end $$;

comment on function yoke.access_revoke is 'Takes away all that access_grant gave a role.';
call yoke_private.allow('owner', 'yoke.access_revoke');

-- access/access_sync.sql
-- Runs after every migration. New objects reach the roles that have a level, and lose what PUBLIC
-- and the database's default privileges gave them.
create or replace function yoke_private.access_sync() returns void
language plpgsql as $$
begin
  perform yoke_private.access_apply('public', null);
  perform yoke_private.access_apply(a.grantee::regrole::text, case
    when bool_or(o.name = 'access_sync') then null -- no level includes this, so default privileges did it
    when bool_or(o.name = 'app_level') then 'app'
    when bool_or(o.name = 'member_level') then 'member'
  end)
  from (
    select p.proname, p.proacl, p.proowner from pg_proc p where p.pronamespace = 'yoke_private'::regnamespace
    union all
    select null, d.defaclacl, d.defaclrole from pg_default_acl d join pg_namespace n on n.nspowner = d.defaclrole
    where n.nspname = 'yoke_private' and d.defaclnamespace = 0
  ) o (name, acl, owner), aclexplode(o.acl) a
  where a.grantee not in (0, o.owner)
  group by a.grantee;
end $$;

-- access/check_grantee.sql
-- Returns the role's name, quoted.
create or replace function yoke_private.check_grantee(p_role text) returns text
language plpgsql stable as $$
begin
  if not exists (select from pg_roles r where r.rolname = p_role) then
    raise exception 'role % does not exist: create it first', quote_nullable(p_role) using errcode = 'YK404';
  end if;
  if p_role = current_user then
    raise exception 'role % owns Yoke, and so has every privilege', p_role using errcode = 'YK400';
  end if;
  return quote_ident(p_role);
end $$;

-- access/check_self.sql
-- Refuses a missing viewer, and a member that names anyone but itself.
create or replace function yoke_private.check_self(p_tenant_id text, p_actor_id uuid) returns void
language plpgsql stable as $$
begin
  if p_actor_id is null then
    raise exception 'viewer_actor_id is required' using errcode = 'YK400';
  end if;
  if yoke_private.member_actor(p_tenant_id) <> p_actor_id then
    raise exception 'a member can read only as itself' using errcode = 'YK403';
  end if;
end $$;

-- access/check_viewer.sql
-- Refuses a viewer that is not an active participant, and a member that names anyone but itself.
create or replace function yoke_private.check_viewer(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid) returns void
language plpgsql stable as $$
begin
  perform yoke_private.check_self(p_tenant_id, p_actor_id);
  if not yoke_private.is_active(p_tenant_id, p_conversation_id, p_actor_id) then
    perform yoke_private.find_conversation(p_tenant_id, p_conversation_id);
    if not exists (select from yoke.actors a where a.id = p_actor_id and a.tenant_id = p_tenant_id) then
      raise exception 'actor % was not found', p_actor_id using errcode = 'YK404';
    end if;
    raise exception 'actor % is not an active participant of conversation %', p_actor_id, p_conversation_id using errcode = 'YK403';
  end if;
end $$;

-- access/policies.sql
do $$
declare
  v_table text;
  v_member_sees text;
begin
  for v_table, v_member_sees in values
    ('conversations', 'id in (select yoke_private.member_conversations())'),
    ('participants', 'conversation_id in (select yoke_private.member_conversations())'),
    ('branches', 'conversation_id in (select yoke_private.member_conversations())'),
    ('messages', 'conversation_id in (select yoke_private.member_conversations())'),
    ('message_relations', 'exists (select from yoke.messages m where m.id = message_id)'),
    ('actors', 'exists (select from yoke.participants p where p.actor_id = actors.id)'),
    ('blobs', 'yoke_private.member_sees_blob(id)')
  loop
    execute format('alter table yoke.%I enable row level security', v_table);
    execute format(
      $policy$create policy visible on yoke.%I for select using (
        (select has_function_privilege('yoke_private.app_level()'::regprocedure, 'execute')
           and current_setting('yoke.level', true) is distinct from 'member')
        or %s
      )$policy$,
      v_table, v_member_sees
    );
    call yoke_private.allow('member', 'yoke.' || v_table);
  end loop;
end $$;

call yoke_private.allow('app', 'yoke.actor_instances', 'yoke.stream', 'yoke.migrations');


-- Views
-- views/tool_calls.sql
create or replace view yoke.tool_calls as
select c.id, c.tenant_id, j.forum_id as conversation_id, j.actor_id, c.turn_id, c.message_id, c.tool_call_id, c.name,
  (
    select jsonb_path_query_first(m.body, 'strict $.parts[*] ? (@.toolCallId == $id).input', jsonb_build_object('id', c.tool_call_id))
    from yoke.messages m where m.id = c.message_id
  ) as input,
  c.kind, c.status, c.attempts, c.is_error, c.due_at, c.created_at, c.started_at, c.finished_at
from yoke_private.tool_calls c, lateral (select * from yoke_private.joins j where j.id = c.join_id limit 1) j;

comment on view yoke.tool_calls is 'Each call that a model made. Its result is a message in the monologue.';
comment on column yoke.tool_calls.kind is 'worker (TypeScript), sql or external.';
comment on column yoke.tool_calls.status is 'approval, ready, running or done.';
comment on column yoke.tool_calls.due_at is 'When the approval expires, or the external call times out.';
call yoke_private.allow('app', 'yoke.tool_calls');

-- views/approvals.sql
create or replace view yoke.approvals as
select c.id, c.tenant_id, v.conversation_id, v.actor_id, c.turn_id, c.name, v.input, c.decision as status,
  c.decided_by, c.reason, c.created_at, case when c.decision = 'pending' then c.due_at end as expires_at, c.decided_at
from yoke_private.tool_calls c join yoke.tool_calls v on v.id = c.id
where c.decision is not null;

comment on view yoke.approvals is 'Tool calls that need, or needed, a person''s approval.';
comment on column yoke.approvals.status is 'pending, approved, denied, expired or cancelled.';
comment on column yoke.approvals.input is 'Exactly what runs once approved.';
call yoke_private.allow('app', 'yoke.approvals');

-- views/awaiting_input.sql
-- Input that calls for an answer and that no turn has taken yet. monologue_id is spelled as in the index of such
-- rows, which leaves the planner no way to walk a whole monologue instead.
create or replace view yoke_private.awaiting_input as
select m.id, coalesce(m.turn_id, m.conversation_id) as monologue_id, m.turn_id, m.gate, m.trace
from yoke.messages m
where m.gate = 'answer' and m.turn_id is null;

-- views/pending_work.sql
create or replace view yoke_private.pending_work as
select o.tenant_id, o.stage, o.created_at, o.error is not null as set_aside from yoke_private.outbox o
union all
select t.tenant_id, 'processor', t.created_at, false from yoke_private.live_turns t where t.status <> 'waiting'
union all
select e.tenant_id, 'subscription:' || s.name, (e.event).created_at, false
from yoke_private.unpulled_events e join yoke_private.subscriptions s on s.id = e.subscription_id
union all
select d.tenant_id, 'delivery:' || s.name, d.queued_at, d.failures > 0
from yoke_private.deliveries d join yoke_private.subscriptions s on s.id = d.subscription_id where d.finished_at is null;

-- views/backlog.sql
create or replace view yoke.backlog as
select w.stage, count(*)::integer as pending, (count(*) filter (where w.set_aside))::integer as set_aside,
  min(w.created_at) as oldest_at, clock_timestamp() - min(w.created_at) as age
from yoke_private.pending_work w
group by w.stage;

comment on view yoke.backlog is 'Work not yet done, for each stage that has some, whether or not a worker is running.';
comment on column yoke.backlog.set_aside is 'How many of the pending rows have failed. See yoke.set_aside and yoke.deliveries.';
call yoke_private.allow('app', 'yoke.backlog');

-- views/deliveries.sql
create or replace view yoke.deliveries as
select d.id, d.tenant_id, s.name as bridge, d.conversation_id, d.message_id, (d.event).id as event_id, (d.event).type as event_type,
  d.status, d.attempts, d.pieces_sent, d.in_doubt_at is not null as in_doubt, d.error,
  case when d.status = 'pending' and d.failures > 0 then d.run_at end as retry_at, (d.event).created_at, d.finished_at
from yoke_private.deliveries d join yoke_private.subscriptions s on s.id = d.subscription_id;

comment on view yoke.deliveries is 'What bridges have sent, or have yet to send. Each bridge sends a conversation''s deliveries in order.';
comment on column yoke.deliveries.status is 'pending, sending, sent, skipped (there was nothing to send) or failed. See delivery_retry.';
comment on column yoke.deliveries.in_doubt is 'The current piece may have arrived, though no answer said so.';
call yoke_private.allow('app', 'yoke.deliveries');

-- views/subscriptions.sql
create or replace view yoke.subscriptions as
select s.name, s.kind <> 'pull' as is_bridge, s.types, s.only_tenant_id as tenant_id, s.only_conversation_id as conversation_id,
  s.include_monologues, q.pending, q.oldest_at, s.created_at
from yoke_private.subscriptions s, lateral (
  select count(*)::integer as pending, min(q.created_at) as oldest_at from (
    select (e.event).created_at from yoke_private.unpulled_events e where e.subscription_id = s.id
    union all
    select d.queued_at from yoke_private.deliveries d where d.subscription_id = s.id and d.finished_at is null
  ) q
) q;

comment on view yoke.subscriptions is 'Each subscription and bridge, with its filters and what it has yet to take.';
call yoke_private.allow('app', 'yoke.subscriptions');

-- views/due_schedules.sql
-- The timers that can fire now. A turn takes all the input that awaits it, so a timer waits until the
-- firing before it has its turn. It also waits for a new monologue to be given the forum's history.
create or replace view yoke_private.due_schedules as
select s.id, j.monologue_id, s.next_run_at
from yoke_private.schedules s, lateral (select j.monologue_id from yoke_private.joins j where j.id = s.join_id limit 1) j
where s.next_run_at <= now() and not s.paused and s.error is null
  and not exists (select from yoke_private.awaiting_input i where i.monologue_id = j.monologue_id and i.trace ->> 'note' = 'timer' offset 0)
  and s.join_id <> all (array(select distinct o.join_id from yoke_private.outbox o where o.stage = 'ingestion' and o.note = 'history'));

-- views/jobs.sql
create or replace view yoke.jobs as
select j.task_identifier as task, null::uuid as turn_id, null::text as tenant_id,
  case when j.locked_at is null then 'queued' else 'running' end as status,
  j.attempts::integer, j.last_error, (select w.id from yoke_private.workers w where w.job_pool = j.locked_by) as worker_id,
  j.run_at, j.locked_at
from yoke_worker.jobs j
union all
select 'processor', t.id, t.tenant_id, t.status, t.failures + t.crashes + (t.status = 'running')::integer, t.error, t.worker_id,
  t.run_at, t.claimed_at
from yoke_private.live_turns t
where t.status <> 'waiting';

comment on view yoke.jobs is
  'What workers are doing or will do: each Graphile Worker job, and each turn that the processor task holds or has yet to take.';
comment on column yoke.jobs.turn_id is 'Null for the task''s own job, which lasts while there is traffic.';
call yoke_private.allow('app', 'yoke.jobs');

-- views/keys.sql
create or replace view yoke.keys as
select k.id, k.tenant_id, k.name, k.hint, k.created_at, k.revoked_at from yoke_private.api_keys k;

comment on view yoke.keys is 'The keys of the HTTP API. A key itself is shown once, by key_create, and never stored.';
comment on column yoke.keys.hint is 'How the key begins.';
call yoke_private.allow('app', 'yoke.keys');

-- views/linked_messages.sql
create or replace view yoke.linked_messages as
select m.*, (
  select coalesce(jsonb_agg(jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id) order by r.id), '[]')
  from yoke.message_relations r where r.message_id = m.id
) as relations
from yoke.messages m;

comment on view yoke.linked_messages is 'Each message, with the relations that it was posted with.';
call yoke_private.allow('app', 'yoke.linked_messages');

-- views/monologues.sql
create or replace view yoke.monologues as
select c.id, c.tenant_id, j.forum_id as conversation_id, j.branch_id, j.actor_id, j.forum_participant_id,
  case when c.id = j.monologue_id then j.state else 'compacted' end as state, c.generation, c.created_at
from yoke.conversations c join yoke_private.joins j on j.id = c.join_id;

comment on view yoke.monologues is 'Which monologue belongs to which agent, forum and branch.';
comment on column yoke.monologues.conversation_id is 'The forum.';
comment on column yoke.monologues.state is 'active, paused, left, or compacted once a newer monologue has replaced it.';
call yoke_private.allow('app', 'yoke.monologues');

-- views/roster.sql
create or replace view yoke.roster as
select p.*, a.metadata ->> 'name' as name, a.is_agent
from yoke.participants p, lateral (select * from yoke.actors a where a.id = p.actor_id limit 1) a;

comment on view yoke.roster is 'Each stint, with its actor''s display name.';
call yoke_private.allow('app', 'yoke.roster');

-- views/schedules.sql
create or replace view yoke.schedules as
select s.id, s.tenant_id, j.forum_id as conversation_id, j.branch_id, j.actor_id, s.prompt, s.cron, s.time_zone,
  s.next_run_at, s.last_run_at, s.paused, exists (select from yoke_private.follow_ups f where f.call_id = s.id) as by_agent,
  s.error, s.created_at
from yoke_private.schedules s join yoke_private.joins j on j.id = s.join_id and j.tenant_id = s.tenant_id;

comment on view yoke.schedules is 'The timers that have yet to fire.';
comment on column yoke.schedules.cron is 'Null for a timer that fires once.';
comment on column yoke.schedules.next_run_at is 'In the past while the timer waits for a worker, or for its paused or busy agent.';
comment on column yoke.schedules.by_agent is 'The agent set it with schedule_follow_up.';
comment on column yoke.schedules.error is 'Why the timer has stopped: the server no longer knows its time zone.';
call yoke_private.allow('app', 'yoke.schedules');

-- views/set_aside.sql
create or replace view yoke.set_aside as
select o.id, o.tenant_id, o.stage, j.forum_id as conversation_id, j.actor_id, o.message_id, o.attempts, o.error, o.retry_at, o.created_at
from yoke_private.outbox o join yoke_private.joins j on j.id = o.join_id
where o.retry_at is not null;

comment on view yoke.set_aside is
  'Copies that ingestion or egress failed to make. Each is retried with back-off, and holds back only the later ones of its agent and forum.';
call yoke_private.allow('app', 'yoke.set_aside');

-- views/tools.sql
create or replace view yoke.tools as
select t.name, t.description, t.input_schema, t.handler, t.approval, t.timeout, t.approval_timeout from yoke_private.tools t;

comment on view yoke.tools is 'The tools that tool_define has registered. One without a handler is external.';
call yoke_private.allow('app', 'yoke.tools');

-- views/turns.sql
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

-- views/workers.sql
create or replace view yoke.workers as
select w.id, w.hostname, w.pid, w.concurrency,
  (select count(*) from yoke_private.live_turns t where t.worker_id = w.id and t.status = 'running')::integer as running_turns,
  w.listening, w.started_at, w.seen_at
from yoke_private.workers w
where w.seen_at > clock_timestamp() - interval '10 seconds';

comment on view yoke.workers is 'The workers heard from in the last 10 seconds.';
comment on column yoke.workers.listening is 'False when notifications do not reach the worker, so that it finds work by polling.';
call yoke_private.allow('app', 'yoke.workers');


-- Checks
-- checks/check_name.sql
create or replace function yoke_private.check_name(p_label text, p_value text) returns text
language plpgsql immutable as $$
begin
  if p_value is null or p_value = '' then
    raise exception '% must not be empty', p_label using errcode = 'YK400';
  end if;
  if octet_length(p_value) > 255 then
    raise exception '% is % bytes long; the limit is 255', p_label, octet_length(p_value) using errcode = 'YK413';
  end if;
  return p_value;
end $$;

-- checks/check_object.sql
create or replace function yoke_private.check_object(p_label text, p_value jsonb) returns jsonb
language plpgsql immutable as $$
declare
  v_bytes integer;
begin
  p_value := yoke_private.check_type(p_label, p_value, 'object');
  if p_value @? 'strict $.**{64} ? (@.type() == "object" || @.type() == "array")' then
    raise exception '% is nested more than 64 deep', p_label using errcode = 'YK413';
  end if;
  v_bytes := octet_length(p_value::text);
  if v_bytes > 1048576 then
    raise exception '% is % bytes long; the limit is 1048576 (1 MiB)', p_label, v_bytes using errcode = 'YK413';
  end if;
  return p_value;
end $$;

-- checks/check_page.sql
create or replace function yoke_private.check_page(p_max_rows integer) returns integer
language plpgsql immutable as $$
begin
  if p_max_rows is null or p_max_rows < 1 then
    raise exception 'max_rows must be at least 1' using errcode = 'YK400';
  end if;
  if p_max_rows > 1000 then
    raise exception 'max_rows is %; the limit is 1000', p_max_rows using errcode = 'YK413';
  end if;
  return p_max_rows;
end $$;

-- checks/check_time_zone.sql
-- Only a zone's name will do: PostgreSQL reads UTC+2 as two hours behind, and CET as having no summer time.
create or replace function yoke_private.check_time_zone(p_time_zone text) returns text
language plpgsql stable as $$
begin
  if yoke_private.check_name('time_zone', p_time_zone) !~* '^(UTC|GMT|Etc/GMT[+-][0-9]{1,2}|[a-z]+(/[a-z_-]+)+)$' then
    raise invalid_parameter_value;
  end if;
  perform now() at time zone p_time_zone;
  return p_time_zone;
exception when invalid_parameter_value then
  raise exception 'time_zone must be UTC or a name such as Europe/Paris, not "%"', p_time_zone using errcode = 'YK400';
end $$;

-- checks/check_type.sql
-- Returns the value if it has this JSON type.
create or replace function yoke_private.check_type(p_label text, p_value jsonb, p_type text) returns jsonb
language plpgsql immutable as $$
begin
  if jsonb_typeof(p_value) is distinct from p_type then
    raise exception '% must be % %', p_label, case when p_type in ('object', 'array') then 'an' else 'a' end, p_type
      using errcode = 'YK400';
  end if;
  return p_value;
end $$;

-- checks/name_field.sql
create or replace function yoke_private.name_field(p_path text, p_object jsonb, p_key text) returns jsonb
language sql immutable
return to_jsonb(yoke_private.check_name(
  p_path || '.' || p_key, yoke_private.check_type(p_path || '.' || p_key, p_object -> p_key, 'string') #>> '{}'
));

-- checks/normalise_body.sql
-- Keeps the parts and the known meta keys, fills in defaults, and refuses anything malformed.
create or replace function yoke_private.normalise_body(p_body jsonb) returns jsonb
language plpgsql immutable as $$
declare
  v_given jsonb := yoke_private.check_type('body.parts', yoke_private.check_object('body', p_body) -> 'parts', 'array');
  v_count integer := jsonb_array_length(v_given);
  v_parts jsonb[];
  v_meta jsonb;
  v_key text;
begin
  if v_count = 0 then
    raise exception 'body.parts must hold at least one part' using errcode = 'YK400';
  elsif v_count > 256 then
    raise exception 'body.parts holds % parts; the limit is 256', v_count using errcode = 'YK413';
  end if;
  for i in 0 .. v_count - 1 loop
    v_parts[i + 1] := yoke_private.normalise_part('body.parts[' || i::text || ']', v_given -> i);
  end loop;
  if not p_body ? 'meta' then
    return jsonb_build_object('parts', v_parts);
  end if;

  v_given := yoke_private.check_type('body.meta', p_body -> 'meta', 'object');
  if v_given ? 'clientMsgId' then
    v_meta['clientMsgId'] := yoke_private.name_field('body.meta', v_given, 'clientMsgId');
  end if;
  foreach v_key in array array['sourceConversationId', 'sourceMessageId', 'sourceActorId', 'followUp', 'guardianInject'] loop
    if v_given ? v_key then
      v_meta[v_key] := yoke_private.check_type(
        'body.meta.' || v_key, v_given -> v_key, case when v_key ^@ 'source' then 'string' else 'boolean' end
      );
    end if;
  end loop;
  return jsonb_build_object('parts', v_parts) || case when v_meta is null then '{}' else jsonb_build_object('meta', v_meta) end;
end $$;

-- checks/normalise_part.sql
create or replace function yoke_private.normalise_part(p_path text, p_part jsonb) returns jsonb
language plpgsql immutable as $$
declare
  v_type text := yoke_private.check_type(p_path, p_part, 'object') ->> 'type';
  v_part jsonb;
begin
  if v_type = 'text' then
    if p_part -> 'format' not in ('"plain"', '"markdown"') then
      raise exception '%.format must be plain or markdown', p_path using errcode = 'YK400';
    end if;
    v_part := jsonb_build_object(
      'type', v_type,
      'text', yoke_private.check_type(p_path || '.text', p_part -> 'text', 'string'),
      'format', coalesce(p_part ->> 'format', 'plain')
    );
  elsif v_type in ('image', 'audio', 'video', 'file') then
    if p_part ?| array['data', 'bytes', 'base64', 'url'] then
      raise exception '% must not hold inline bytes: register a blob and pass its blobId', p_path using errcode = 'YK400';
    end if;
    if yoke_private.to_uuid(p_part ->> 'blobId') is null then
      raise exception '%.blobId must be a uuid', p_path using errcode = 'YK400';
    end if;
    v_part := jsonb_build_object('type', v_type, 'blobId', lower(p_part ->> 'blobId'));
    if p_part ? 'caption' then
      v_part['caption'] := yoke_private.check_type(p_path || '.caption', p_part -> 'caption', 'string');
    end if;
  elsif v_type = 'reasoning' then
    v_part := jsonb_build_object('type', v_type, 'text', yoke_private.check_type(p_path || '.text', p_part -> 'text', 'string'));
  elsif v_type in ('tool_call', 'tool_result') then
    v_part := jsonb_build_object('type', v_type, 'toolCallId', yoke_private.name_field(p_path, p_part, 'toolCallId'));
    if v_type = 'tool_call' then
      v_part['name'] := yoke_private.name_field(p_path, p_part, 'name');
      v_part['input'] := yoke_private.required_field(p_path, p_part, 'input');
    else
      v_part['output'] := yoke_private.required_field(p_path, p_part, 'output');
      v_part['isError'] := yoke_private.check_type(p_path || '.isError', coalesce(p_part -> 'isError', 'false'), 'boolean');
    end if;
  else
    raise exception '%.type must be text, image, audio, video, file, reasoning, tool_call or tool_result', p_path
      using errcode = 'YK400';
  end if;
  if p_part ? 'providerData' then
    v_part['providerData'] := p_part -> 'providerData';
  end if;
  return v_part;
end $$;

-- checks/required_field.sql
create or replace function yoke_private.required_field(p_path text, p_object jsonb, p_key text) returns jsonb
language plpgsql immutable as $$
begin
  if not p_object ? p_key then
    raise exception '%.% is required', p_path, p_key using errcode = 'YK400';
  end if;
  return p_object -> p_key;
end $$;


-- Conversations
-- conversations/await_conversation.sql
-- Queues briefly for a conversation's lock. SKIP LOCKED alone never gets one that posters hand to each other.
create or replace function yoke_private.await_conversation(p_conversation_id uuid) returns void
language plpgsql set lock_timeout = '200ms' as $$
begin
  perform from yoke.conversations c where c.id = p_conversation_id for no key update;
exception when lock_not_available then
  return;
end $$;

-- conversations/check_branch.sql
create or replace function yoke_private.check_branch(p_conversation_id uuid, p_branch_id uuid) returns void
language plpgsql stable as $$
begin
  if not exists (select from yoke.branches b where b.id = p_branch_id and b.conversation_id = p_conversation_id) then
    raise exception 'branch % was not found in conversation %', p_branch_id, p_conversation_id using errcode = 'YK404';
  end if;
end $$;

-- conversations/conversation_add_participant.sql
create or replace function yoke.conversation_add_participant(
  tenant_id text, conversation_id uuid, actor_id uuid, metadata jsonb default '{}'
) returns setof yoke.participants rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_conversation yoke.conversations := yoke_private.lock_for_change(tenant_id, conversation_id);
  v_is_agent boolean;
  v_stint yoke.participants;
  v_join yoke_private.joins;
begin
  metadata := yoke_private.check_object('metadata', coalesce(metadata, '{}'));
  select a.is_agent into v_is_agent from yoke.actors a where a.id = actor_id and a.tenant_id = tenant_id;
  if not found then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  return query select * from yoke.participants p
    where p.actor_id = actor_id and p.conversation_id = conversation_id and p.left_at is null;
  if found then
    return;
  end if;
  if v_is_agent and v_conversation.join_id is not null then
    raise exception 'conversation % is a monologue, which no other agent can join', conversation_id using errcode = 'YK400';
  end if;
  if v_is_agent and metadata -> 'respond' not in ('"always"', '"mention"') then
    raise exception 'metadata.respond must be always or mention' using errcode = 'YK400';
  end if;

  insert into yoke.participants as p (tenant_id, conversation_id, actor_id, metadata)
  values (tenant_id, conversation_id, actor_id, metadata) returning p.* into v_stint;
  if v_is_agent then
    v_join := yoke_private.join_open(v_stint, null, 'active');
    v_stint := yoke_private.stint_point_to(v_join);
    perform yoke_private.emit(tenant_id, conversation_id, 'agent.forum.joined', yoke_private.join_payload(v_join));
  end if;
  return next v_stint;
end $$;

comment on function yoke.conversation_add_participant is
  'Starts a stint, or returns the actor''s active one. An agent gets a monologue, with the forum''s latest 1,000 messages as context.';
call yoke_private.allow('app', 'yoke.conversation_add_participant');
call yoke_private.pin_plans('yoke.conversation_add_participant');

-- conversations/conversation_create.sql
create or replace function yoke.conversation_create(tenant_id text, metadata jsonb default '{}', key text default null)
returns setof yoke.conversations rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  -- Looking first spares a repeat the wait for an open transaction that has posted to the conversation.
  return query select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id;
  if found then
    return;
  end if;
  return query
    insert into yoke.conversations as c (tenant_id, metadata, key) values (
      yoke_private.check_name('tenant_id', tenant_id),
      yoke_private.check_object('metadata', coalesce(metadata, '{}')),
      case when key is not null then yoke_private.check_name('key', key) end
    )
    on conflict do nothing returning c.*;
  if not found then
    return query select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id;
  end if;
end $$;

comment on function yoke.conversation_create is 'Creates a forum, or returns the one that already has this key.';
call yoke_private.allow('app', 'yoke.conversation_create');
call yoke_private.pin_plans('yoke.conversation_create');

-- conversations/conversation_create_actor.sql
create or replace function yoke.conversation_create_actor(tenant_id text, metadata jsonb default '{}', key text default null)
returns setof yoke.actors rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query
    insert into yoke.actors as a (tenant_id, metadata, key) values (
      yoke_private.check_name('tenant_id', tenant_id),
      yoke_private.check_object('metadata', coalesce(metadata, '{}')),
      case when key is not null then yoke_private.check_name('key', key) end
    )
    on conflict do nothing returning a.*;
  if not found then
    return query select * from yoke.actors a where a.tenant_id = tenant_id and a.key = key;
  end if;
end $$;

comment on function yoke.conversation_create_actor is
  'Creates a chat identity, or returns the one that already has this key. Its display name is metadata.name.';
call yoke_private.allow('app', 'yoke.conversation_create_actor');
call yoke_private.pin_plans('yoke.conversation_create_actor');

-- conversations/conversation_update_actor.sql
create or replace function yoke.conversation_update_actor(tenant_id text, actor_id uuid, metadata jsonb)
returns setof yoke.actors rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_actor yoke.actors;
begin
  metadata := yoke_private.check_object('metadata', coalesce(metadata, 'null'));
  update yoke.actors a set metadata = metadata where a.id = actor_id and a.tenant_id = tenant_id returning a.* into v_actor;
  if not found then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  if v_actor.is_agent then
    raise exception 'actor % is an agent, which keeps the name given to agent_create', actor_id using errcode = 'YK400';
  end if;
  return next v_actor;
end $$;

comment on function yoke.conversation_update_actor is
  'Replaces the metadata of an actor that is not an agent. Models see a new name on later messages only.';
call yoke_private.allow('app', 'yoke.conversation_update_actor');

-- conversations/conversation_create_branch.sql
create or replace function yoke.conversation_create_branch(tenant_id text, conversation_id uuid, forked_from_message_id uuid)
returns setof yoke.branches rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
begin
  if v_member is not null then
    perform yoke_private.check_viewer(tenant_id, conversation_id, v_member);
  end if;
  if (yoke_private.find_conversation(tenant_id, conversation_id)).join_id is not null then
    raise exception 'conversation % is a monologue: branch its forum instead', conversation_id using errcode = 'YK400';
  end if;
  return query
    insert into yoke.branches as b (tenant_id, conversation_id, forked_from_message_id, parent_branch_id, fork_seq)
    select m.tenant_id, m.conversation_id, m.id, m.branch_id, m.seq
    from yoke.messages m where m.id = forked_from_message_id and m.conversation_id = conversation_id for key share
    returning b.*;
  if not found then
    raise exception 'message % was not found in conversation %', forked_from_message_id, conversation_id using errcode = 'YK404';
  end if;
end $$;

comment on function yoke.conversation_create_branch is 'Forks a forum after one of its messages, which may itself be on a branch.';
call yoke_private.allow('member', 'yoke.conversation_create_branch');
call yoke_private.pin_plans('yoke.conversation_create_branch');

-- conversations/conversation_leave_participant.sql
create or replace function yoke.conversation_leave_participant(tenant_id text, participant_id uuid)
returns setof yoke.participants rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_stint yoke.participants;
  v_conversation yoke.conversations;
begin
  select * into v_stint from yoke.participants p where p.id = participant_id and p.tenant_id = tenant_id;
  if not found then
    raise exception 'participant % was not found', participant_id using errcode = 'YK404';
  end if;
  if v_member <> v_stint.actor_id then
    raise exception 'a member can end only its own stint' using errcode = 'YK403';
  end if;
  v_conversation := yoke_private.lock_for_change(tenant_id, v_stint.conversation_id);
  if exists (select from yoke.actors a where a.id = v_stint.actor_id and a.is_agent) then
    if v_conversation.join_id is not null then
      raise exception 'an agent cannot leave its monologue: end its stint in the forum' using errcode = 'YK409';
    end if;
    perform yoke_private.stint_set_state(v_stint, 'left');
  end if;
  return query
    update yoke.participants p set left_at = coalesce(p.left_at, clock_timestamp()) where p.id = participant_id returning p.*;
end $$;

comment on function yoke.conversation_leave_participant is
  'Ends a stint; ending it again changes nothing. An agent''s turn is cancelled, and nothing more is forwarded.';
call yoke_private.allow('member', 'yoke.conversation_leave_participant');
call yoke_private.pin_plans('yoke.conversation_leave_participant');

-- conversations/conversation_list_participants.sql
create or replace function yoke.conversation_list_participants(tenant_id text, conversation_id uuid, include_left boolean default false)
returns setof yoke.participants
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
begin
  perform yoke_private.find_conversation(tenant_id, conversation_id);
  if v_member is not null then
    perform yoke_private.check_viewer(tenant_id, conversation_id, v_member);
  end if;
  return query select * from yoke.participants p
    where p.conversation_id = conversation_id and (include_left or p.left_at is null)
    order by p.joined_at, p.id;
end $$;

comment on function yoke.conversation_list_participants is 'A conversation''s stints, in the order they began.';
call yoke_private.allow('member', 'yoke.conversation_list_participants');
call yoke_private.pin_plans('yoke.conversation_list_participants');

-- conversations/find_conversation.sql
create or replace function yoke_private.find_conversation(p_tenant_id text, p_conversation_id uuid) returns yoke.conversations
language plpgsql stable as $$
declare
  v_conversation yoke.conversations;
begin
  select * into v_conversation from yoke.conversations c where c.id = p_conversation_id and c.tenant_id = p_tenant_id;
  if found then
    return v_conversation;
  end if;
  perform yoke_private.check_name('tenant_id', p_tenant_id);
  if p_conversation_id is null then
    raise exception 'conversation_id is required' using errcode = 'YK400';
  end if;
  raise exception 'conversation % was not found', p_conversation_id using errcode = 'YK404';
end $$;

-- conversations/lock_conversation.sql
-- Holds the conversation until commit. This strength of lock does not block an app's foreign keys.
create or replace function yoke_private.lock_conversation(p_tenant_id text, p_conversation_id uuid) returns yoke.conversations
language plpgsql as $$
declare
  v_conversation yoke.conversations;
begin
  select * into v_conversation from yoke.conversations c
  where c.id = p_conversation_id and c.tenant_id = p_tenant_id for no key update;
  return case when found then v_conversation else yoke_private.find_conversation(p_tenant_id, p_conversation_id) end;
end $$;

-- conversations/lock_for_change.sql
-- For a change of who takes part. Writing the row, rather than only locking it, makes a REPEATABLE READ post
-- whose snapshot misses the change fail with 40001 instead of passing an agent by.
create or replace function yoke_private.lock_for_change(p_tenant_id text, p_conversation_id uuid) returns yoke.conversations
language plpgsql as $$
begin
  update yoke.conversations c set last_seq = c.last_seq where c.id = p_conversation_id and c.tenant_id = p_tenant_id;
  return yoke_private.find_conversation(p_tenant_id, p_conversation_id);
end $$;


-- Messages
-- messages/lineage.sql
-- The stretches of seq that make up a timeline: the branch's own, then each ancestor's up to the fork.
create or replace function yoke_private.lineage(p_branch_id uuid)
returns table (branch_id uuid, after_seq integer, through_seq integer)
language sql stable rows 1 as $$
  with recursive stretch (branch_id, through_seq) as (
    select p_branch_id, case
      when p_branch_id is null then 2147483647
      else (select coalesce(max(m.seq), 0) from yoke.messages m where m.branch_id = p_branch_id)
    end
    union all
    select b.parent_branch_id, b.fork_seq
    from stretch s, lateral (select * from yoke.branches b where b.id = s.branch_id limit 1) b
  )
  select s.branch_id, coalesce((select b.fork_seq from yoke.branches b where b.id = s.branch_id), 0), s.through_seq
  from stretch s
$$;

-- messages/actor_of.sql
create or replace function yoke_private.actor_of(p_participant_id uuid) returns uuid
language plpgsql stable strict as $$
begin
  return (select p.actor_id from yoke.participants p where p.id = p_participant_id);
end $$;

-- messages/append.sql
-- The one write path: numbers and stores messages, starts the turns they call for, queues their copies and
-- announces them. Returns them in the order given. The caller has checked them and holds their conversations' locks.
--
-- Arrays are matched with array_position rather than joined, which keeps every plan a plain index lookup.
create or replace function yoke_private.append(p_drafts yoke_private.draft[]) returns yoke.messages[]
language plpgsql as $$
declare
  v_tick constant interval := '1 microsecond';
  v_draft yoke_private.draft;
  v_at integer;
  -- One element for each conversation:
  v_ids uuid[] := '{}';
  v_counts integer[];
  v_seqs integer[];
  v_times timestamptz[];
  v_has_input boolean[];
  v_needs_turn uuid[];
  v_started_in uuid[];
  v_started uuid[];
  v_has_links boolean;
  v_messages yoke.messages[];
begin
  if p_drafts is null then
    return '{}';
  end if;
  foreach v_draft in array p_drafts loop
    v_at := coalesce(array_position(v_ids, v_draft.conversation_id), cardinality(v_ids) + 1);
    v_ids[v_at] := v_draft.conversation_id;
    v_counts[v_at] := coalesce(v_counts[v_at], 0) + 1;
    v_has_links := v_has_links or v_draft.relations is not null
      or v_draft.body -> 'meta' ? 'clientMsgId' or v_draft.body @? '$.parts[*].blobId';
    if v_draft.gate = 'answer' and v_draft.turn_id is null then
      v_needs_turn := array_append(v_needs_turn, v_draft.conversation_id);
    end if;
  end loop;

  with heads as (
    update yoke.conversations c set
      last_seq = c.last_seq + v_counts[array_position(v_ids, c.id)],
      last_message_at = greatest(clock_timestamp(), c.last_message_at) + v_counts[array_position(v_ids, c.id)] * v_tick
    where c.id = any (v_ids)
    returning c.id, c.last_seq, c.last_message_at, v_counts[array_position(v_ids, c.id)] as added
  )
  select array_agg(h.id), array_agg(h.last_seq - h.added), array_agg(h.last_message_at - h.added * v_tick)
  into v_ids, v_seqs, v_times from heads h;
  if v_needs_turn is not null then
    select array_agg(t.monologue_id), array_agg(t.id) into v_started_in, v_started from yoke_private.turns_start(v_needs_turn) t;
  end if;

  foreach v_draft in array p_drafts loop
    v_at := array_position(v_ids, v_draft.conversation_id);
    v_seqs[v_at] := v_seqs[v_at] + 1;
    v_times[v_at] := v_times[v_at] + v_tick;
    if v_draft.gate = 'answer' and v_draft.turn_id is null then
      v_draft.turn_id := v_started[array_position(v_started_in, v_draft.conversation_id)];
      -- A follow-up waits for the live turn, unless it is the input that started it.
      if v_draft.body #> '{meta,followUp}' = 'true' and (v_draft.turn_id is null or v_has_input[v_at]) then
        v_draft.turn_id := null;
        v_draft.trace['heldBy'] := (select to_jsonb(t.id) from yoke_private.live_turns t where t.monologue_id = v_draft.conversation_id);
      end if;
      v_has_input[v_at] := true;
    end if;
    v_messages := array_append(v_messages, row(
      yoke_private.new_id(), v_draft.tenant_id, v_draft.conversation_id, v_seqs[v_at], v_draft.type, v_draft.author_participant_id,
      v_draft.body, v_draft.branch_id, v_times[v_at], null, v_draft.source_message_id, v_draft.turn_id, v_draft.in_monologue,
      v_draft.gate, v_draft.trace
    )::yoke.messages);
  end loop;

  with stored as (
    insert into yoke.messages select * from unnest(v_messages)
  )
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  select m.id, m.tenant_id, m.conversation_id, 'conversation.message.posted', jsonb_build_object('seq', m.seq), m.created_at
  from unnest(v_messages) m;

  if v_has_links then
    perform yoke_private.store_links(p_drafts, v_messages);
  end if;
  perform yoke_private.outbox_enqueue(v_messages);
  return v_messages;
end $$;

-- messages/check_member_post.sql
create or replace function yoke_private.check_member_post(p_draft yoke_private.draft, p_author_actor_id uuid, p_member uuid)
returns void
language plpgsql stable as $$
declare
  v_refusal text := case
    when not yoke_private.is_active(p_draft.tenant_id, p_draft.conversation_id, p_member) then 'post where it is not an active participant'
    when p_author_actor_id is distinct from p_member then 'post as anyone but itself'
    when p_draft.type = 'system' then 'post type system'
    when p_draft.body -> 'meta' ?| array['sourceConversationId', 'sourceMessageId', 'sourceActorId'] then 'set meta.source*'
    when p_draft.body @? '$.parts[*] ? (@.type == "tool_call" || @.type == "tool_result" || @.type == "reasoning")'
      then 'post tool or reasoning parts'
  end;
begin
  if v_refusal is not null then
    raise exception 'a member cannot %', v_refusal using errcode = 'YK403';
  end if;
end $$;

-- messages/check_post.sql
-- Turns a caller's post into a draft, or finds the message that it repeats. The conversation is locked.
create or replace function yoke_private.check_post(
  p_conversation yoke.conversations, p_author uuid, p_body jsonb, p_type text, p_relations jsonb, p_branch_id uuid, p_member uuid,
  out draft yoke_private.draft, out repeated yoke.messages
)
language plpgsql as $$
declare
  v_actor_id uuid;
  v_left_at timestamptz;
  v_conversation_id uuid;
begin
  draft := yoke_private.draft(
    p_conversation.tenant_id, p_conversation.id, yoke_private.normalise_body(p_body), p_conversation.join_id is not null,
    p_type => yoke_private.check_name('type', coalesce(p_type, 'message')), p_author => p_author, p_branch_id => p_branch_id
  );
  if p_author is not null then
    select p.actor_id, p.left_at, p.conversation_id into v_actor_id, v_left_at, v_conversation_id
    from yoke.participants p where p.id = p_author and p.tenant_id = p_conversation.tenant_id;
    if not found then
      raise exception 'participant % was not found', p_author using errcode = 'YK404';
    elsif v_conversation_id <> p_conversation.id then
      raise exception 'participant % is not a participant of conversation %', p_author, p_conversation.id using errcode = 'YK403';
    end if;
  end if;
  if p_member is not null then
    perform yoke_private.check_member_post(draft, v_actor_id, p_member);
  end if;
  if p_branch_id is not null then
    perform yoke_private.check_branch(p_conversation.id, p_branch_id);
  end if;
  if p_relations <> '[]' then
    draft.relations := yoke_private.check_relations(p_conversation, v_actor_id, p_relations, p_member);
  end if;
  if draft.body -> 'meta' ? 'clientMsgId' then
    repeated := yoke_private.find_repeat(draft, v_actor_id);
    if repeated.id is not null then
      return;
    end if;
  end if;

  if v_left_at is not null then
    raise exception 'participant % has left conversation %', p_author, p_conversation.id using errcode = 'YK403';
  end if;
  if draft.relations is not null or draft.body @? '$.parts[*].blobId' then
    perform yoke_private.check_sources(draft, p_member);
  end if;
  if draft.in_monologue then
    draft := yoke_private.gate_monologue_post(draft, p_conversation.join_id, v_actor_id);
  elsif p_branch_id is not null then
    perform yoke_private.join_branch(p_conversation.id, p_branch_id);
  end if;
end $$;

-- messages/check_relations.sql
-- Returns the relations sorted and without repeats, or null for none.
create or replace function yoke_private.check_relations(
  p_conversation yoke.conversations, p_author_actor_id uuid, p_relations jsonb, p_member uuid
) returns jsonb
language plpgsql stable as $$
declare
  v_count integer := jsonb_array_length(yoke_private.check_type('relations', p_relations, 'array'));
  v_path text;
  v_type text;
  v_target_id uuid;
  v_target yoke.messages;
  v_checked jsonb[];
begin
  if v_count > 256 then
    raise exception 'relations holds % entries; the limit is 256', v_count using errcode = 'YK413';
  end if;
  for i in 0 .. v_count - 1 loop
    v_path := format('relations[%s]', i);
    v_type := yoke_private.check_type(v_path, p_relations -> i, 'object') ->> 'relationType';
    v_target_id := yoke_private.to_uuid(p_relations -> i ->> 'targetMessageId');
    if v_type is null or v_type not in ('reply', 'edit', 'reaction', 'mirror') then
      raise exception '%.relationType must be reply, edit, reaction or mirror', v_path using errcode = 'YK400';
    elsif v_target_id is null then
      raise exception '%.targetMessageId must be a uuid', v_path using errcode = 'YK400';
    end if;

    select * into v_target from yoke.messages m where m.id = v_target_id and m.tenant_id = p_conversation.tenant_id;
    if not found or (v_type <> 'mirror' and v_target.conversation_id <> p_conversation.id) then
      raise exception '%: message % was not found in this %', v_path, v_target_id,
        case v_type when 'mirror' then 'tenant' else 'conversation' end using errcode = 'YK404';
    elsif p_member is not null and not yoke_private.is_active(v_target.tenant_id, v_target.conversation_id, p_member) then
      raise exception '%: a member can mirror only what it can see', v_path using errcode = 'YK403';
    elsif v_type = 'edit' and yoke_private.actor_of(v_target.author_participant_id) is distinct from p_author_actor_id then
      raise exception '%: only the author of message % may edit it', v_path, v_target_id using errcode = 'YK403';
    end if;
    v_checked := v_checked || jsonb_build_object('relationType', v_type, 'targetMessageId', v_target_id);
  end loop;
  return (select jsonb_agg(distinct r order by r) from unnest(v_checked) r);
end $$;

-- messages/check_sources.sql
-- Refuses a post that would use a blob it cannot see, or bring erased content back as an edit or a mirror.
-- The locks make a concurrent erasure wait for this post, and so find it.
create or replace function yoke_private.check_sources(p_draft yoke_private.draft, p_member uuid) returns void
language plpgsql as $$
declare
  v_id uuid;
  v_position bigint;
begin
  for v_id, v_position in
    select (p.part ->> 'blobId')::uuid, p.position - 1
    from jsonb_array_elements(p_draft.body -> 'parts') with ordinality p (part, position) where p.part ? 'blobId'
  loop
    perform from yoke.blobs b where b.id = v_id and b.tenant_id = p_draft.tenant_id for key share;
    if not found or (p_member is not null and not yoke_private.can_see_blob(p_draft.tenant_id, v_id, p_member)) then
      raise exception 'body.parts[%].blobId: blob % was not found', v_position, v_id using errcode = 'YK404';
    end if;
  end loop;
  for v_id in
    select r ->> 'targetMessageId' from jsonb_array_elements(p_draft.relations) r where r ->> 'relationType' in ('edit', 'mirror')
  loop
    perform from yoke.messages m where m.id = v_id and m.erased_at is null for key share;
    if not found then
      raise exception 'message % has been erased, so it cannot be edited or mirrored', v_id using errcode = 'YK409';
    end if;
  end loop;
end $$;

-- messages/conversation_list_messages.sql
create or replace function yoke.conversation_list_messages(
  tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid default null,
  after_seq bigint default null, before_seq bigint default null, max_rows integer default 100
) returns setof yoke.messages
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  max_rows := yoke_private.check_page(coalesce(max_rows, 100));
  perform yoke_private.check_viewer(tenant_id, conversation_id, viewer_actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  if after_seq is null then
    return query select * from yoke_private.timeline_last(conversation_id, branch_id, before_seq, max_rows) m order by m.seq;
  else
    return query select * from yoke_private.timeline_first(conversation_id, branch_id, after_seq, before_seq, max_rows);
  end if;
end $$;

comment on function yoke.conversation_list_messages is
  'A page of the transcript in seq order, for an active participant: the latest page, unless after_seq is given.';
call yoke_private.allow('member', 'yoke.conversation_list_messages');
call yoke_private.pin_plans('yoke.conversation_list_messages');

-- messages/conversation_poll_messages.sql
create or replace function yoke.conversation_poll_messages(reads jsonb, max_rows integer default 100)
returns table (item integer, message yoke.messages)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
  max_rows := yoke_private.check_page(max_rows);
  reads := yoke_private.check_type('reads', reads, 'array');
  return query
    select (r.position - 1)::integer, found.message
    from rows from (
      jsonb_to_recordset(reads) as ("tenantId" text, "conversationId" uuid, "viewerActorId" uuid, "branchId" uuid, "afterSeq" bigint)
    ) with ordinality r (tenant_id, conversation_id, viewer_actor_id, branch_id, after_seq, position)
    cross join lateral (
      select yoke_private.is_active(r.tenant_id, r.conversation_id, r.viewer_actor_id) and (
        r.branch_id is null
        or exists (select from yoke.branches b where b.id = r.branch_id and b.conversation_id = r.conversation_id)
      ) as allowed
      offset 0
    ) a
    cross join lateral (
      select m from yoke_private.timeline_first(r.conversation_id, r.branch_id, r.after_seq, null, max_rows) m where a.allowed
      union all
      select null where not a.allowed
    ) found (message);
end $$;

comment on function yoke.conversation_poll_messages is
  'Reads on in many conversations at once. reads is [{tenantId, conversationId, viewerActorId, branchId, afterSeq}], and item counts them from 0. A read that conversation_list_messages would refuse gives one row with a null message.';
call yoke_private.allow('app', 'yoke.conversation_poll_messages');
call yoke_private.pin_plans('yoke.conversation_poll_messages');

-- messages/conversation_post_message.sql
create or replace function yoke.conversation_post_message(
  tenant_id text, conversation_id uuid, author_participant_id uuid, body jsonb,
  type text default 'message', relations jsonb default '[]', branch_id uuid default null
) returns setof yoke.messages rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_post record := yoke_private.check_post(
    yoke_private.lock_conversation(tenant_id, conversation_id), author_participant_id, body, type, relations, branch_id, v_member
  );
begin
  if (v_post.repeated).id is not null then
    return next v_post.repeated;
  else
    return next (yoke_private.append(array[v_post.draft]))[1];
  end if;
end $$;

comment on function yoke.conversation_post_message is
  'Posts a message in the caller''s transaction, and holds the conversation until that commits. A null author is the system. A repeated meta.clientMsgId returns the first message.';
call yoke_private.allow('member', 'yoke.conversation_post_message');
call yoke_private.pin_plans('yoke.conversation_post_message');

-- messages/conversation_post_messages.sql
create or replace function yoke.conversation_post_messages(posts jsonb, wait boolean default false)
returns table (item integer, message yoke.messages, error_code text, error text)
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '1ms' as $$
declare
  v_post record;
  v_conversation yoke.conversations;
  v_checked record;
  v_deferred uuid[] := '{}';
  v_keys text[] := '{}';
  v_drafts yoke_private.draft[];
  v_items integer[];
begin
  if jsonb_array_length(yoke_private.check_type('posts', posts, 'array')) > 1000 then
    raise exception 'posts holds % entries; the limit is 1000', jsonb_array_length(posts) using errcode = 'YK413';
  end if;
  item := -1;
  for v_post in
    select p.*, p."conversationId" || (p.body #>> '{meta,clientMsgId}') as key from jsonb_to_recordset(posts) p (
      "tenantId" text, "conversationId" uuid, "authorParticipantId" uuid, body jsonb, type text, relations jsonb,
      "branchId" uuid, "asActorId" uuid
    )
  loop
    item := item + 1;
    if wait and item = 0 then
      perform yoke_private.await_conversation(v_post."conversationId");
    end if;
    select * into v_conversation from yoke.conversations c
    where c.id = v_post."conversationId" and c.tenant_id = v_post."tenantId" for no key update skip locked;
    begin
      if not found then
        perform yoke_private.find_conversation(v_post."tenantId", v_post."conversationId");
      end if;
      -- A clientMsgId that this batch has yet to store cannot be recognised, so its repeat waits for the next one.
      if v_conversation.id is null or v_conversation.id = any (v_deferred) or v_post.key = any (v_keys) then
        raise lock_not_available;
      end if;
      v_checked := yoke_private.check_post(
        v_conversation, v_post."authorParticipantId", v_post.body, v_post.type, v_post.relations, v_post."branchId", v_post."asActorId"
      );
    exception
      when sqlstate 'YK000' then
        return query select item, null::yoke.messages, sqlstate, sqlerrm;
        continue;
      -- Also a blob or a mirror's source that an erasure holds.
      when lock_not_available then
        v_deferred := v_deferred || v_post."conversationId";
        return query select item, null::yoke.messages, sqlstate, 'the conversation is busy: send the post again';
        continue;
    end;
    if (v_checked.repeated).id is not null then
      return query select item, v_checked.repeated, null, null;
      continue;
    end if;
    v_drafts := v_drafts || v_checked.draft;
    v_items := v_items || item;
    if v_post.key is not null then
      v_keys := v_keys || v_post.key;
    end if;
  end loop;
  set local lock_timeout = '200ms';
  return query select unnest(v_items), unnest(yoke_private.append(v_drafts)), null, null;
end $$;

comment on function yoke.conversation_post_messages is
  'Posts up to 1,000 messages, each stored or refused alone. posts is [{tenantId, conversationId, authorParticipantId, body, type, relations, branchId, asActorId}], where asActorId applies a member''s rules, and item counts them from 0. A conversation that another transaction holds gives error_code 55P03; with wait, the first one is awaited for 200 ms.';
call yoke_private.allow('app', 'yoke.conversation_post_messages');
call yoke_private.pin_plans('yoke.conversation_post_messages');

-- messages/draft.sql
create or replace function yoke_private.draft(
  p_tenant_id text, p_conversation_id uuid, p_body jsonb, p_in_monologue boolean,
  p_type text default 'message', p_author uuid default null, p_branch_id uuid default null, p_relations jsonb default null,
  p_source_id uuid default null, p_turn_id uuid default null, p_gate text default null, p_trace jsonb default null
) returns yoke_private.draft
language sql immutable
return row(
  p_tenant_id, p_conversation_id, p_body, p_type, p_author, p_branch_id, p_relations,
  p_source_id, p_turn_id, p_in_monologue, p_gate, p_trace
)::yoke_private.draft;

-- messages/find_message.sql
create or replace function yoke_private.find_message(p_tenant_id text, p_message_id uuid) returns yoke.messages
language plpgsql stable as $$
declare
  v_message yoke.messages;
begin
  select * into v_message from yoke.messages m where m.id = p_message_id and m.tenant_id = p_tenant_id;
  if not found then
    raise exception 'message % was not found', p_message_id using errcode = 'YK404';
  end if;
  return v_message;
end $$;

-- messages/find_repeat.sql
-- The message that an earlier post with this clientMsgId stored, if any. Other content is a conflict.
create or replace function yoke_private.find_repeat(p_draft yoke_private.draft, p_author_actor_id uuid) returns yoke.messages
language plpgsql stable as $$
declare
  v_client_msg_id text := p_draft.body #>> '{meta,clientMsgId}';
  v_first yoke.messages;
  v_relations jsonb;
begin
  select * into v_first from yoke.messages m where m.id = (
    select k.message_id from yoke_private.client_msg_ids k
    where k.conversation_id = p_draft.conversation_id and k.author = coalesce(p_author_actor_id::text, 'system')
      and k.client_msg_id = v_client_msg_id
  );
  if not found or v_first.erased_at is not null then
    return v_first;
  end if;
  select jsonb_agg(r order by r) into v_relations from (
    select jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id)
    from yoke.message_relations r where r.message_id = v_first.id
  ) stored (r);
  if (v_first.body, v_first.type, v_first.branch_id, v_relations)
    is distinct from (p_draft.body, p_draft.type, p_draft.branch_id, p_draft.relations) then
    raise exception 'clientMsgId % was already used for message %, which has other content', quote_literal(v_client_msg_id), v_first.id
      using errcode = 'YK409';
  end if;
  return v_first;
end $$;

-- messages/portable_parts.sql
-- The parts that may be copied to another conversation: text that is not blank, and media if asked for. Null if none.
create or replace function yoke_private.portable_parts(p_body jsonb, p_with_media boolean) returns jsonb
language plpgsql immutable as $$
declare
  v_parts jsonb := jsonb_path_query_array(
    p_body,
    '$.parts[*] ? (
      (@.type == "text" && @.text like_regex "[^\\s\u0085\u00a0\u1680\u2000-\u200d\u2028\u2029\u202f\u205f\u2060\u3000\ufeff]")
      || ($media == true && exists(@.blobId))
    )',
    case when p_with_media then '{"media": true}'::jsonb else '{"media": false}' end
  );
begin
  if v_parts @? '$[*].providerData' then
    select jsonb_agg(part - 'providerData') into v_parts from jsonb_array_elements(v_parts) part;
  end if;
  return nullif(v_parts, '[]');
end $$;

-- messages/store_links.sql
-- Stores what only some messages have: relations, blobs and a clientMsgId.
create or replace function yoke_private.store_links(p_drafts yoke_private.draft[], p_messages yoke.messages[]) returns void
language plpgsql as $$
begin
  with relations as (
    insert into yoke.message_relations (tenant_id, message_id, relation_type, target_message_id)
    select d.tenant_id, p_messages[d.ordinality].id, r ->> 'relationType', (r ->> 'targetMessageId')::uuid
    from unnest(p_drafts) with ordinality d, jsonb_array_elements(d.relations) r
  ), blobs as (
    insert into yoke_private.blob_uses (tenant_id, blob_id, message_id, conversation_id)
    select distinct m.tenant_id, (b #>> '{}')::uuid, m.id, m.conversation_id
    from unnest(p_messages) m, jsonb_path_query(m.body, '$.parts[*].blobId') b
  )
  insert into yoke_private.client_msg_ids (tenant_id, conversation_id, author, client_msg_id, message_id)
  select m.tenant_id, m.conversation_id, coalesce(yoke_private.actor_of(m.author_participant_id)::text, 'system'),
    m.body #>> '{meta,clientMsgId}', m.id
  from unnest(p_messages) m
  where m.body -> 'meta' ? 'clientMsgId' and m.source_message_id is null;
end $$;

-- messages/text_body.sql
create or replace function yoke_private.text_body(p_text text, p_format text default 'plain') returns jsonb
language sql stable
return jsonb_build_object('parts', jsonb_build_array(jsonb_build_object('type', 'text', 'text', p_text, 'format', p_format)));

-- messages/timeline_first.sql
-- The first messages of a timeline between two seqs.
create or replace function yoke_private.timeline_first(
  p_conversation_id uuid, p_branch_id uuid, p_after_seq bigint, p_before_seq bigint, p_max_rows integer
) returns setof yoke.messages
language sql stable as $$
  select m.* from yoke_private.lineage(p_branch_id) l, lateral (
    select * from yoke.messages m
    where m.conversation_id = p_conversation_id and m.branch_id is not distinct from l.branch_id
      and m.seq > greatest(l.after_seq, p_after_seq) and m.seq <= least(l.through_seq, p_before_seq - 1)
    order by m.seq limit p_max_rows
  ) m
  order by m.seq limit p_max_rows
$$;

-- messages/timeline_last.sql
-- The last messages of a timeline before a seq, newest first.
create or replace function yoke_private.timeline_last(p_conversation_id uuid, p_branch_id uuid, p_before_seq bigint, p_max_rows integer)
returns setof yoke.messages
language sql stable as $$
  select m.* from yoke_private.lineage(p_branch_id) l, lateral (
    select * from yoke.messages m
    where m.conversation_id = p_conversation_id and m.branch_id is not distinct from l.branch_id
      and m.seq > l.after_seq and m.seq <= least(l.through_seq, p_before_seq - 1)
    order by m.seq desc limit p_max_rows
  ) m
  order by m.seq desc limit p_max_rows
$$;


-- Blobs
-- blobs/blob_get.sql
create or replace function yoke.blob_get(tenant_id text, blob_id uuid) returns setof yoke.blobs rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_actor_id uuid := yoke_private.member_actor(tenant_id);
begin
  return query select * from yoke.blobs b
    where b.id = blob_id and b.tenant_id = tenant_id and (v_actor_id is null or yoke_private.can_see_blob(tenant_id, blob_id, v_actor_id));
  if not found then
    raise exception 'blob % was not found', blob_id using errcode = 'YK404';
  end if;
end $$;

comment on function yoke.blob_get is 'Looks a blob up. A member finds only its own uploads, and those used in a conversation that it is in.';
call yoke_private.allow('member', 'yoke.blob_get');

-- blobs/blob_path.sql
-- A long id is cut into folders, each but the last ending in a dash, so that no tenant's prefix begins another's.
create or replace function yoke.blob_path(tenant_id text, storage_key text) returns text
language sql stable strict security definer set search_path = pg_catalog, pg_temp as $$
  select 'tenants/' || regexp_replace(encode(convert_to(tenant_id, 'UTF8'), 'hex'), '.{200}(?!$)', '\&-/', 'g') || '/' || storage_key
$$;

comment on function yoke.blob_path is 'Where a blob''s bytes belong: the object''s key in the bucket, or the file''s path in the storage folder.';
call yoke_private.allow('app', 'yoke.blob_path');

-- blobs/blob_register.sql
create or replace function yoke.blob_register(
  tenant_id text, mime_type text, size_bytes bigint, sha256 text, storage_key text,
  filename text default null, width integer default null, height integer default null, duration_ms integer default null,
  metadata jsonb default '{}', uploader_actor_id uuid default null
) returns setof yoke.blobs rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_refusal text := case
    when yoke_private.check_name('mime_type', mime_type) !~ '^[\w.+-]+/[\w.+-]+(;[ -~]*)?$' then 'mime_type must look like image/png'
    when size_bytes is null or size_bytes < 0 then 'size_bytes must be zero or more'
    when sha256 is null or sha256 !~* '^[0-9a-f]{64}$' then 'sha256 must be 64 hexadecimal digits'
    when yoke_private.check_name('storage_key', storage_key) ~ '(^|/)\.{0,2}(/|$)|[\\[:cntrl:]]'
      then 'storage_key must be a relative path without empty, "." or ".." segments, backslashes or control characters'
    when least(width, height, duration_ms) < 0 then 'width, height and duration_ms must be zero or more'
  end;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  end if;
  if octet_length(filename) > 1024 then
    raise exception 'filename is % bytes long; the limit is 1024', octet_length(filename) using errcode = 'YK413';
  end if;
  if uploader_actor_id is not null and not exists (select from yoke.actors a where a.id = uploader_actor_id and a.tenant_id = tenant_id) then
    raise exception 'actor % was not found', uploader_actor_id using errcode = 'YK404';
  end if;
  return query
    insert into yoke.blobs as b (
      tenant_id, mime_type, size_bytes, sha256, storage_key, filename, width, height, duration_ms, metadata, uploader_actor_id
    ) values (
      yoke_private.check_name('tenant_id', tenant_id), mime_type, size_bytes, lower(sha256), storage_key, filename, width, height,
      duration_ms, yoke_private.check_object('metadata', coalesce(metadata, '{}')), uploader_actor_id
    )
    on conflict do nothing returning b.*;
  if found then
    return;
  end if;
  return query select * from yoke.blobs b
    where b.tenant_id = tenant_id and b.storage_key = storage_key and b.sha256 = lower(sha256) and b.size_bytes = size_bytes;
  if not found then
    raise exception 'storage_key % already names a blob with other content', quote_literal(storage_key) using errcode = 'YK409';
  end if;
end $$;

comment on function yoke.blob_register is
  'Records a file whose bytes the caller uploads itself, at storage_key below the tenant''s prefix. Registering it again returns the same blob.';
call yoke_private.allow('app', 'yoke.blob_register');
call yoke_private.pin_plans('yoke.blob_register');

-- blobs/blob_trash_follow.sql
-- Keeps the trash true to yoke.blobs. A key that is registered again leaves the trash, or waits until its old bytes are gone.
create or replace function yoke_private.blob_trash_follow() returns trigger
language plpgsql as $$
begin
  if tg_op = 'INSERT' then
    delete from yoke_private.blob_trash t where t.path = yoke.blob_path(new.tenant_id, new.storage_key);
  else
    insert into yoke_private.blob_trash (path) values (yoke.blob_path(old.tenant_id, old.storage_key)) on conflict do nothing;
    perform yoke_private.wake('trash');
  end if;
  return null;
end $$;

create or replace trigger blob_trash_follow after insert or delete on yoke.blobs
for each row execute function yoke_private.blob_trash_follow();

-- blobs/blobs_release.sql
-- Deletes those of these blobs that no message uses any more. The lock waits out a post that is about to use one.
create or replace function yoke_private.blobs_release(p_blob_ids uuid[]) returns void
language sql as $$
  select from yoke.blobs b where b.id = any (p_blob_ids) order by b.id for update;
  delete from yoke.blobs b where b.id = any (p_blob_ids) and not exists (select from yoke_private.blob_uses u where u.blob_id = b.id);
$$;


-- Stream
-- stream/announce.sql
-- Any role can listen, so the payload holds no content, name or tenant.
create or replace function yoke_private.announce() returns trigger
language plpgsql as $$
begin
  perform yoke_private.notify('yoke_stream', format(
    '{"type":"%s","conversationId":"%s","seq":%s}', e.type, e.conversation_id, coalesce(e.payload ->> 'seq', 'null')
  ))
  from events e;
  return null;
end $$;

create or replace trigger announce after insert on yoke.stream referencing new table as events
for each statement execute function yoke_private.announce();

-- stream/emit.sql
create or replace function yoke_private.emit(p_tenant_id text, p_conversation_id uuid, p_type text, p_payload jsonb) returns void
language plpgsql as $$
begin
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  values (yoke_private.new_id(), p_tenant_id, p_conversation_id, p_type, p_payload, clock_timestamp());
end $$;

-- stream/stream_prune.sql
-- Deletes the oldest rows that are past retention. True if there may be more.
create or replace function yoke_private.stream_prune() returns boolean
language plpgsql as $$
declare
  v_before timestamptz := now() - (select s.stream_retention from yoke_private.settings s);
  v_deleted integer;
begin
  delete from yoke.stream s where s.id = any (array(
    select s.id from yoke.stream s
    where s.id = any (array(select oldest.id from yoke.stream oldest order by oldest.id limit 2000)) and s.created_at < v_before
    for update skip locked
  ));
  get diagnostics v_deleted = row_count;
  return v_deleted = 2000;
end $$;

call yoke_private.pin_plans('yoke_private.stream_prune');

-- stream/stream_set_retention.sql
create or replace function yoke.stream_set_retention(retention interval) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if retention is null or retention not between interval '0' and interval '1000 years' then
    raise exception 'retention must be between zero and 1000 years' using errcode = 'YK400';
  end if;
  update yoke_private.settings set stream_retention = retention where singleton;
end $$;

comment on function yoke.stream_set_retention is 'Sets how long stream rows are kept; the default is 7 days. Messages are never pruned.';
call yoke_private.allow('owner', 'yoke.stream_set_retention');


-- Agents
-- agents/find_agent_stint.sql
create or replace function yoke_private.find_agent_stint(p_tenant_id text, p_forum_id uuid, p_actor_id uuid) returns yoke.participants
language plpgsql stable as $$
declare
  v_stint yoke.participants;
begin
  perform yoke_private.find_conversation(p_tenant_id, p_forum_id);
  select * into v_stint from yoke.participants p where p.id = (
    select j.forum_participant_id from yoke_private.joins j
    where j.forum_id = p_forum_id and j.actor_id = p_actor_id and j.branch_id is null and j.state <> 'left'
  );
  if not found then
    raise exception 'no agent % is active in forum %', p_actor_id, p_forum_id using errcode = 'YK404';
  end if;
  return v_stint;
end $$;

-- agents/stint_set_state.sql
-- An agent that is paused or has left falls silent at once, on every timeline.
create or replace function yoke_private.stint_set_state(p_stint yoke.participants, p_state text) returns void
language plpgsql as $$
declare
  v_join yoke_private.joins;
begin
  perform yoke_private.lock_forum(p_stint.tenant_id, p_stint.conversation_id);
  for v_join in
    update yoke_private.joins j set state = p_state
    where j.forum_id = p_stint.conversation_id and j.forum_participant_id = p_stint.id and j.state not in (p_state, 'left')
    returning j.*
  loop
    delete from yoke_private.schedules s where s.join_id = v_join.id and p_state = 'left';
    update yoke_private.schedules s set paused = (p_state = 'paused') where s.join_id = v_join.id;
    continue when p_state = 'active';
    update yoke_private.awaiting_input i set gate = p_state where i.monologue_id = v_join.monologue_id;
    update yoke_private.outbox o set note = p_state where o.stage = 'ingestion' and o.join_id = v_join.id and o.note is null;
    perform yoke_private.outbox_withhold(v_join.id, null, p_state);
    perform yoke_private.turn_stop(t, 'cancelled', null, null) from yoke_private.live_turns t where t.monologue_id = v_join.monologue_id;
  end loop;
end $$;

-- agents/agent_create.sql
create or replace function yoke.agent_create(tenant_id text, name text, config jsonb default null)
returns setof yoke.actors rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  config := case when config <> 'null' then yoke_private.check_object('config', config) end;
  with instance as (
    insert into yoke.actor_instances as i (tenant_id, actor_id, name, config)
    values (yoke_private.check_name('tenant_id', tenant_id), yoke_private.new_id(), yoke_private.check_name('name', name), config)
    on conflict do nothing returning i.id, i.actor_id
  )
  insert into yoke.actors (id, tenant_id, is_agent, metadata)
  select i.actor_id, tenant_id, true, jsonb_build_object('name', name, 'actorInstanceId', i.id) from instance i;
  if not found and config is not null then
    update yoke.actor_instances i set config = config, version = i.version + 1
    where i.name = name and i.tenant_id = tenant_id and i.config is distinct from config;
  end if;
  return query select * from yoke.actors a
    where a.id = (select i.actor_id from yoke.actor_instances i where i.name = name and i.tenant_id = tenant_id);
end $$;

comment on function yoke.agent_create is
  'Creates the tenant''s agent of this name, or returns it. A config replaces the stored one, and null keeps it.';
call yoke_private.allow('app', 'yoke.agent_create');
call yoke_private.pin_plans('yoke.agent_create');

-- agents/agent_pause.sql
create or replace function yoke.agent_pause(tenant_id text, conversation_id uuid, actor_id uuid) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.stint_set_state(yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id), 'paused')
$$;

comment on function yoke.agent_pause is 'Hands a forum to people: the agent''s turn is cancelled, and it reads along in silence until agent_resume.';
call yoke_private.allow('app', 'yoke.agent_pause');

-- agents/agent_resume.sql
create or replace function yoke.agent_resume(tenant_id text, conversation_id uuid, actor_id uuid) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.stint_set_state(yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id), 'active')
$$;

comment on function yoke.agent_resume is 'Lets a paused agent answer again. What was posted meanwhile stays context.';
call yoke_private.allow('app', 'yoke.agent_resume');

-- agents/gate_monologue_post.sql
-- Decides what a post made straight to a monologue means to its agent.
create or replace function yoke_private.gate_monologue_post(p_draft yoke_private.draft, p_join_id uuid, p_author_actor_id uuid)
returns yoke_private.draft
language plpgsql stable as $$
declare
  v_join yoke_private.joins;
  v_author yoke.actors;
begin
  select * into v_join from yoke_private.joins j where j.id = p_join_id;
  if v_join.monologue_id <> p_draft.conversation_id then
    raise exception 'monologue % has been compacted: post to % instead', p_draft.conversation_id, v_join.monologue_id
      using errcode = 'YK409';
  end if;
  if p_author_actor_id = v_join.actor_id then
    return p_draft;
  end if;
  select * into v_author from yoke.actors a where a.id = p_author_actor_id;
  p_draft.trace := jsonb_strip_nulls(yoke_private.speaker(v_author) || jsonb_build_object('actorId', v_author.id));
  p_draft.gate := case
    when p_draft.body #> '{meta,guardianInject}' = 'true' then 'guidance'
    when p_draft.type <> 'message' or yoke_private.portable_parts(p_draft.body, true) is null then 'context'
    when v_join.state <> 'active' then v_join.state
    else 'answer'
  end;
  return p_draft;
end $$;

-- agents/join_branch.sql
-- Gives each agent of a locked forum a monologue for this branch, so that timelines never see each other.
create or replace function yoke_private.join_branch(p_forum_id uuid, p_branch_id uuid) returns void
language plpgsql as $$
begin
  perform yoke_private.join_open((select p from yoke.participants p where p.id = j.forum_participant_id), p_branch_id, j.state)
  from yoke_private.joins j
  where coalesce(j.branch_id, j.forum_id) = p_forum_id and j.state <> 'left' and not exists (
    select from yoke_private.joins b
    where coalesce(b.branch_id, b.forum_id) = p_branch_id and b.forum_participant_id = j.forum_participant_id
  );
end $$;

-- agents/join_open.sql
-- Joins an agent's stint to one timeline of its forum, which is locked. What was said there before becomes context.
create or replace function yoke_private.join_open(p_stint yoke.participants, p_branch_id uuid, p_state text) returns yoke_private.joins
language plpgsql as $$
declare
  v_join yoke_private.joins;
begin
  v_join.id := yoke_private.new_id();
  v_join.tenant_id := p_stint.tenant_id;
  v_join.forum_id := p_stint.conversation_id;
  v_join.branch_id := p_branch_id;
  v_join.actor_id := p_stint.actor_id;
  v_join.forum_participant_id := p_stint.id;
  v_join.state := p_state;
  v_join := yoke_private.monologue_open(v_join);
  insert into yoke_private.joins select (v_join).*;

  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, note)
  select 'ingestion', v_join.tenant_id, v_join.id, m.id, 'history'
  from yoke_private.timeline_last(v_join.forum_id, p_branch_id, null, 1000) m order by m.seq;
  if found then
    perform yoke_private.wake('ingestion');
  end if;
  return v_join;
end $$;

-- agents/join_payload.sql
create or replace function yoke_private.join_payload(p_join yoke_private.joins) returns jsonb
language sql stable
return jsonb_build_object(
  'actorId', p_join.actor_id, 'branchId', p_join.branch_id, 'forumParticipantId', p_join.forum_participant_id,
  'monologueId', p_join.monologue_id, 'monologueParticipantId', p_join.monologue_participant_id
);

-- agents/lock_forum.sql
-- Stops all work on a forum until commit. Whoever needs both takes the forum first, then monologues.
create or replace function yoke_private.lock_forum(p_tenant_id text, p_forum_id uuid) returns void
language plpgsql as $$
begin
  perform yoke_private.lock_for_change(p_tenant_id, p_forum_id);
  perform yoke_private.lock_monologue(j.id) from yoke_private.joins j where j.forum_id = p_forum_id order by j.id;
end $$;

-- agents/lock_monologue.sql
-- Waits for the join's current monologue, which a compaction may replace meanwhile.
create or replace function yoke_private.lock_monologue(p_join_id uuid) returns yoke_private.joins
language plpgsql as $$
declare
  v_join yoke_private.joins;
  v_locked uuid;
begin
  loop
    select * into v_join from yoke_private.joins j where j.id = p_join_id;
    exit when not found or v_join.monologue_id = v_locked;
    select c.id into v_locked from yoke.conversations c where c.id = v_join.monologue_id for no key update;
  end loop;
  return v_join;
end $$;

-- agents/monologue_open.sql
-- Gives a join a new, empty monologue with the agent in it, and returns the join pointing there.
create or replace function yoke_private.monologue_open(p_join yoke_private.joins) returns yoke_private.joins
language plpgsql as $$
begin
  insert into yoke.conversations (tenant_id, join_id, generation, metadata) values (
    p_join.tenant_id, p_join.id, coalesce((select c.generation + 1 from yoke.conversations c where c.id = p_join.monologue_id), 0),
    jsonb_build_object('forumId', p_join.forum_id)
  )
  returning id into p_join.monologue_id;
  insert into yoke.participants (tenant_id, conversation_id, actor_id)
  values (p_join.tenant_id, p_join.monologue_id, p_join.actor_id)
  returning id into p_join.monologue_participant_id;
  return p_join;
end $$;

-- agents/speaker.sql
-- Who spoke, as a monologue records it. The name is fixed on arrival, so that prompts never change afterwards.
create or replace function yoke_private.speaker(p_actor yoke.actors) returns jsonb
language sql stable
return jsonb_build_object(
  'author', left(p_actor.metadata ->> 'name', 100),
  'authorKind', case when p_actor.id is null then 'system' when p_actor.is_agent then 'agent' end
);

-- agents/stint_point_to.sql
-- Shows callers where the monologue is. Routing never reads it back.
create or replace function yoke_private.stint_point_to(p_join yoke_private.joins) returns yoke.participants
language sql as $$
  update yoke.participants p set metadata['monologueId'] = to_jsonb(p_join.monologue_id)
  where p.id = p_join.forum_participant_id returning p.*
$$;


-- Ingestion and egress
-- relay/agent_setting.sql
-- A field of an agent's definition: the stored config overlays the worker's file.
create or replace function yoke_private.agent_setting(p_agent yoke.actor_instances, p_definitions jsonb, p_key text) returns text
language sql immutable
return coalesce(p_agent.config ->> p_key, p_definitions -> p_agent.name ->> p_key);

-- relay/chain_length.sql
-- How many agent turns have spoken on this message's timeline, up to it, since anyone else did.
create or replace function yoke_private.chain_length(p_message yoke.messages) returns integer
language plpgsql stable as $$
declare
  v_earlier record;
  v_turns uuid[] := '{}';
begin
  for v_earlier in
    select coalesce(m.turn_id, m.id) as turn_id,
      (select a.is_agent from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id)) as by_agent
    from yoke_private.timeline_last(p_message.conversation_id, p_message.branch_id, p_message.seq + 1, 1000) m
    where m.type in ('message', 'reply')
  loop
    if v_earlier.by_agent is not true then
      return cardinality(v_turns);
    elsif v_earlier.turn_id <> all (v_turns) then
      v_turns := v_turns || v_earlier.turn_id;
    end if;
  end loop;
  -- With nobody else in a full page, the chain is over however few turns filled it.
  return case when p_message.seq > 1000 then 1000 else cardinality(v_turns) end;
end $$;

-- relay/forward.sql
-- Copies agents' text to their forums, then announces the turns that have ended.
create or replace function yoke_private.forward(p_rows yoke_private.outbox[], p_definitions jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.append(array_agg(yoke_private.draft(
    j.tenant_id, j.forum_id, jsonb_build_object('parts', m.parts, 'meta', jsonb_build_object('sourceMessageId', m.id)),
    p_in_monologue => false, p_author => j.forum_participant_id, p_branch_id => j.branch_id,
    p_source_id => m.id, p_turn_id => m.turn_id,
    -- The answer stays in the thread of the last input that its turn took.
    p_relations => (
      select case when input.trace ->> 'sourceType' = 'reply' or input.trace ? 'targetMessageId' then
        jsonb_build_array(jsonb_build_object('relationType', 'reply', 'targetMessageId', input.body #> '{meta,sourceMessageId}'))
      end
      from yoke.messages input
      where m.turn_id is not null and input.conversation_id = m.conversation_id and input.seq < m.seq
        and input.turn_id = m.turn_id and input.gate = 'answer' and input.erased_at is null
        and input.seq <= coalesce((m.trace ->> 'sawSeq')::integer, m.seq)
      order by input.seq desc limit 1
    )
  )))
  from unnest(p_rows) o,
    lateral (select m.*, yoke_private.portable_parts(m.body, false) as parts from yoke.messages m where m.id = o.message_id limit 1) m,
    lateral (select * from yoke_private.joins j where j.id = o.join_id limit 1) j
  where m.parts is not null and not (
    m.body @? '$.parts[*] ? (@.type == "tool_call")'
    and (select yoke_private.agent_setting(i, p_definitions, 'forward') from yoke.actor_instances i where i.actor_id = j.actor_id)
      is not distinct from 'final'
  );

  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  select yoke_private.new_id(), j.tenant_id, j.forum_id, 'agent.turn.' || replace(o.note, 'done', 'completed'),
    jsonb_build_object('turnId', o.turn_id, 'actorId', j.actor_id), clock_timestamp()
  from unnest(p_rows) o, lateral (select * from yoke_private.joins j where j.id = o.join_id limit 1) j
  where o.message_id is null;
end $$;

-- relay/gate.sql
-- Whether a forum message starts a turn (`answer`), or else why it is only context.
create or replace function yoke_private.gate(
  p_message yoke.messages, p_by_agent boolean, p_agent yoke.actor_instances, p_stint_metadata jsonb, p_definitions jsonb
) returns text
language plpgsql stable as $$
begin
  if p_message.type not in ('message', 'reply') then
    return 'context';
  elsif p_by_agent then
    return case
      when not yoke_private.mentions(p_message.body, p_agent.name) then 'not_mentioned'
      when yoke_private.chain_length(p_message)
        >= coalesce(substring(yoke_private.agent_setting(p_agent, p_definitions, 'maxChainTurns') from '^\d{1,9}$')::integer, 8)
        then 'chain_limit'
      else 'answer'
    end;
  elsif coalesce(p_stint_metadata ->> 'respond', yoke_private.agent_setting(p_agent, p_definitions, 'respond'), '') <> 'mention' then
    return 'answer';
  elsif yoke_private.mentions(p_message.body, p_agent.name) or exists (
    select from yoke.message_relations r
    where r.message_id = p_message.id and r.relation_type = 'reply'
      and yoke_private.actor_of((select t.author_participant_id from yoke.messages t where t.id = r.target_message_id)) = p_agent.actor_id
  ) then
    return 'answer';
  end if;
  return 'not_mentioned';
end $$;

-- relay/ingest.sql
-- Copies forum messages into monologues. Only text and media cross, and meta is rebuilt, so nothing can be forged.
-- An agent's own words arrive only as history from before its join, and are copied as its own.
create or replace function yoke_private.ingest(p_rows yoke_private.outbox[], p_definitions jsonb) returns void
language plpgsql as $$
begin
  perform yoke_private.append(array_agg(yoke_private.draft(
    j.tenant_id, j.monologue_id,
    jsonb_build_object('parts', source.parts, 'meta', jsonb_strip_nulls(jsonb_build_object(
      'sourceConversationId', j.forum_id, 'sourceMessageId', o.message_id, 'sourceActorId', (a.author).id,
      'followUp', (source.m).body #> '{meta,followUp}'
    ))),
    p_in_monologue => true,
    p_author => case when (a.author).id = j.actor_id then j.monologue_participant_id end,
    p_source_id => o.message_id,
    p_gate => coalesce(o.note, yoke_private.gate(
      source.m, (a.author).is_agent, (select i from yoke.actor_instances i where i.actor_id = j.actor_id),
      (select p.metadata from yoke.participants p where p.id = j.forum_participant_id), p_definitions
    )),
    p_trace => jsonb_strip_nulls(yoke_private.speaker(a.author) || jsonb_build_object(
      'sourceType', nullif((source.m).type, 'message'),
      'targetMessageId', (
        select r.target_message_id from yoke.message_relations r where r.message_id = o.message_id and r.relation_type <> 'mirror' limit 1
      )
    ))
  )))
  from unnest(p_rows) o,
    lateral (select * from yoke_private.joins j where j.id = o.join_id limit 1) j,
    lateral (select m, yoke_private.portable_parts(m.body, true) as parts from yoke.messages m where m.id = o.message_id limit 1) source,
    lateral (
      select (
        select a from yoke.actors a
        where a.id = (select p.actor_id from yoke.participants p where p.id = (source.m).author_participant_id)
      ) as author
      offset 0
    ) a
  where source.parts is not null;
end $$;

-- relay/lock_set_aside.sql
-- Takes the row's conversations first, so that no batch waits on the row itself.
create or replace function yoke_private.lock_set_aside(p_tenant_id text, p_id bigint) returns yoke_private.outbox
language plpgsql as $$
declare
  v_row yoke_private.outbox;
begin
  perform yoke_private.lock_forum(s.tenant_id, s.conversation_id) from yoke.set_aside s where s.id = p_id and s.tenant_id = p_tenant_id;
  select * into v_row from yoke_private.outbox o where o.id = p_id and o.tenant_id = p_tenant_id and o.retry_at is not null;
  if not found then
    raise exception 'row % was not found in yoke.set_aside', p_id using errcode = 'YK404';
  end if;
  return v_row;
end $$;

-- relay/mentions.sql
-- Whether the text or a caption holds @name as a whole word, in any case.
create or replace function yoke_private.mentions(p_body jsonb, p_name text) returns boolean
language sql immutable as $$
  select exists (
    select from jsonb_array_elements(p_body -> 'parts') part
    where part ->> 'type' <> 'reasoning' and coalesce(part ->> 'text', part ->> 'caption')
      ~* ('(?<![A-Za-z0-9_@])@' || regexp_replace(p_name, '[!-/:-@[-`{-~]', '\\\&', 'g') || '(?![A-Za-z0-9_]|[.-][A-Za-z0-9_])')
  )
$$;

-- relay/outbox_copy.sql
-- Deletes these rows and makes their copies, so that both happen or neither does.
create or replace function yoke_private.outbox_copy(p_stage text, p_ids bigint[], p_definitions jsonb) returns void
language plpgsql as $$
declare
  v_rows yoke_private.outbox[];
begin
  with taken as (
    delete from yoke_private.outbox o where o.stage = p_stage and o.id = any (p_ids) returning o
  )
  select array_agg(t.o order by (t.o).id) into v_rows from taken t;
  if p_stage = 'ingestion' then
    perform yoke_private.ingest(v_rows, p_definitions);
  else
    perform yoke_private.forward(v_rows, p_definitions);
  end if;
end $$;

-- relay/outbox_copy_singly.sql
-- Finds what made a batch fail. A failing row is set aside, and the later rows of its join stay behind it.
create or replace function yoke_private.outbox_copy_singly(p_stage text, p_ids bigint[], p_definitions jsonb) returns void
language plpgsql as $$
declare
  v_row yoke_private.outbox;
  v_held uuid[] := '{}';
begin
  for v_row in select * from yoke_private.outbox o where o.stage = p_stage and o.id = any (p_ids) order by o.id loop
    continue when v_row.join_id = any (v_held);
    begin
      perform yoke_private.outbox_copy(p_stage, array[v_row.id], p_definitions);
      set constraints all immediate;
    exception when others then
      v_held := v_held || v_row.join_id;
      update yoke_private.outbox o set
        attempts = o.attempts + 1, error = sqlerrm,
        retry_at = clock_timestamp() + least(2 ^ least(o.attempts, 10) * interval '0.5 seconds', interval '5 minutes')
      where o.stage = p_stage and o.id = v_row.id;
    end;
  end loop;
end $$;

-- relay/outbox_drain.sql
-- One batch of ingestion or egress. p_definitions holds the settings in the worker's file, by agent name.
-- `left_over` names a destination that still has rows, because the batch was full or another transaction holds it.
create or replace function yoke_private.outbox_drain(
  p_stage text, p_max_rows integer, p_definitions jsonb, p_singly boolean, p_await uuid, out copied integer, out left_over uuid
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_locked uuid[];
  v_ids bigint[];
begin
  if p_await is not null then
    perform yoke_private.await_conversation(p_await);
  end if;
  v_locked := array(
    select c.id from yoke_private.outbox_ready(p_stage) o,
      lateral (select c.id from yoke.conversations c where c.id = o.destination_id for no key update skip locked) c
    where p_await is null or o.destination_id = p_await
    limit p_max_rows
  );
  -- Read again under the locks, so that each destination's rows are taken from its first.
  if v_locked <> '{}' then
    v_ids := array(select o.id from yoke_private.outbox_ready(p_stage) o where o.destination_id = any (v_locked) limit p_max_rows);
    if p_singly then
      perform yoke_private.outbox_copy_singly(p_stage, v_ids, p_definitions);
    else
      perform yoke_private.outbox_copy(p_stage, v_ids, p_definitions);
    end if;
  end if;
  copied := coalesce(cardinality(v_ids), 0);
  select o.destination_id into left_over from (select * from yoke_private.outbox_ready(p_stage) limit 20) o order by random() limit 1;
end $$;

call yoke_private.pin_plans('yoke_private.outbox_drain');

-- relay/outbox_enqueue.sql
-- Queues each forum message for the other agents on its timeline, and each agent's own text for its forum.
create or replace function yoke_private.outbox_enqueue(p_messages yoke.messages[]) returns void
language plpgsql as $$
declare
  v_queued integer;
begin
  with queued as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, turn_id, note)
    select route.stage, m.tenant_id, route.join_id, m.id, m.turn_id, route.note
    from unnest(p_messages) m, lateral (
      select 'ingestion', j.id, nullif(j.state, 'active') from yoke_private.joins j
      where not m.in_monologue and coalesce(j.branch_id, j.forum_id) = coalesce(m.branch_id, m.conversation_id)
        and j.state <> 'left' and j.forum_participant_id is distinct from m.author_participant_id
      union all
      select 'egress', j.id, null from yoke_private.joins j
      where m.in_monologue and m.source_message_id is null and j.monologue_id = m.conversation_id
        and j.state = 'active' and j.monologue_participant_id = m.author_participant_id
        and m.body #> '{meta,guardianInject}' is distinct from 'true'
      offset 0
    ) route (stage, join_id, note)
    where route.stage = 'ingestion' or yoke_private.portable_parts(m.body, false) is not null
    returning yoke_private.wake(stage)
  )
  select count(*) into v_queued from queued;
end $$;

-- relay/outbox_ready.sql
-- A stage's rows in order, with the conversation that each writes to, less those behind a row that is set aside.
-- The concatenation keeps that check on the small index of such rows.
create or replace function yoke_private.outbox_ready(p_stage text)
returns table (id bigint, destination_id uuid)
language sql stable as $$
  select o.id, (
    select case p_stage when 'ingestion' then j.monologue_id else j.forum_id end from yoke_private.joins j where j.id = o.join_id
  )
  from yoke_private.outbox o
  where o.stage = p_stage
    and o.join_id <> all (array(select h.join_id from yoke_private.outbox h where h.retry_at > now() and h.stage || '' = p_stage))
  order by o.id
  offset 0
$$;

-- relay/outbox_withhold.sql
-- Drops the text that a join, or one turn of it, has yet to forward, and records why, also on the copies that a
-- compaction has made. The forum is locked.
create or replace function yoke_private.outbox_withhold(p_join_id uuid, p_turn_id uuid, p_reason text) returns void
language plpgsql as $$
declare
  v_message_ids uuid[];
begin
  with dropped as (
    delete from yoke_private.outbox o
    where o.stage = 'egress' and o.join_id = p_join_id and o.message_id is not null and (p_turn_id is null or o.turn_id = p_turn_id)
    returning o.message_id
  )
  select array_agg(copy) into v_message_ids from dropped d, unnest(yoke_private.message_copies(d.message_id)) copy;
  perform yoke_private.messages_mark(v_message_ids, jsonb_build_object('withheld', p_reason));
end $$;

-- relay/set_aside_discard.sql
create or replace function yoke.set_aside_discard(tenant_id text, id bigint) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_row yoke_private.outbox := yoke_private.lock_set_aside(tenant_id, id);
begin
  delete from yoke_private.outbox o where o.stage = v_row.stage and o.id = v_row.id;
  perform yoke_private.emit(
    j.tenant_id, j.forum_id, 'conversation.copy.discarded',
    jsonb_build_object('stage', v_row.stage, 'messageId', v_row.message_id, 'actorId', j.actor_id)
  ) from yoke_private.joins j where j.id = v_row.join_id;
  perform yoke_private.wake(v_row.stage);
end $$;

comment on function yoke.set_aside_discard is
  'Gives up a row of yoke.set_aside, so that the rows behind it move on. The message stays where it is, and the stream records the loss.';
call yoke_private.allow('app', 'yoke.set_aside_discard');

-- relay/set_aside_retry.sql
create or replace function yoke.set_aside_retry(tenant_id text, id bigint) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_row yoke_private.outbox := yoke_private.lock_set_aside(tenant_id, id);
begin
  update yoke_private.outbox o set retry_at = now() where o.stage = v_row.stage and o.id = v_row.id;
  perform yoke_private.wake(v_row.stage);
end $$;

comment on function yoke.set_aside_retry is 'Tries a row of yoke.set_aside again now, instead of at its retry_at.';
call yoke_private.allow('app', 'yoke.set_aside_retry');


-- Turns
-- turns/agent_participant.sql
-- The agent's stint in one of its monologues, current or compacted.
create or replace function yoke_private.agent_participant(p_monologue_id uuid, p_actor_id uuid) returns table (id uuid)
language sql stable rows 1 as $$
  select p.id from yoke.participants p where p.actor_id = p_actor_id and p.conversation_id = p_monologue_id limit 1
$$;

-- turns/find_turn.sql
create or replace function yoke_private.find_turn(p_tenant_id text, p_turn_id uuid) returns yoke.turns
language plpgsql stable as $$
declare
  v_turn yoke.turns;
begin
  select * into v_turn from yoke.turns t where t.id = p_turn_id and t.tenant_id = p_tenant_id;
  if not found then
    raise exception 'turn % was not found', p_turn_id using errcode = 'YK404';
  end if;
  return v_turn;
end $$;

-- turns/message_copies.sql
-- A message and its copies, also those that compaction carried on.
create or replace function yoke_private.message_copies(p_message_id uuid) returns uuid[]
language plpgsql stable as $$
begin
  return array(
    with recursive copies (id) as (
      select p_message_id
      union all
      select m.id from copies c join yoke.messages m on m.source_message_id = c.id
    )
    select id from copies
  );
end $$;

-- turns/monologue_entry.sql
create or replace function yoke_private.monologue_entry(p_message yoke.messages, p_agent_participant_id uuid) returns json
language sql stable
return json_build_object(
  'seq', p_message.seq, 'type', p_message.type, 'body', p_message.body, 'turnId', p_message.turn_id,
  'byAgent', p_message.author_participant_id is not distinct from p_agent_participant_id, 'trace', coalesce(p_message.trace, '{}')
);

-- turns/monologue_page.sql
-- The first entries of a range, up to about 2 MB of them. With p_summarised, only those of a compacted monologue that
-- went into its successor's summary, rather than being carried over.
create or replace function yoke_private.monologue_page(
  p_monologue_id uuid, p_actor_id uuid, p_after_seq integer, p_last_seq integer, p_summarised boolean
) returns json
language plpgsql stable as $$
declare
  v_agent_id uuid := (select agent.id from yoke_private.agent_participant(p_monologue_id, p_actor_id) agent);
  v_message yoke.messages;
  v_entry text;
  v_entries text[] := '{}';
  v_bytes integer := 0;
begin
  for v_message in
    select * from yoke.messages m where m.conversation_id = p_monologue_id and m.seq > p_after_seq and m.seq <= p_last_seq order by m.seq
  loop
    if p_summarised then
      continue when v_message.erased_at is not null
        or exists (select from yoke.messages copy where copy.source_message_id = v_message.id and copy.in_monologue);
    end if;
    v_entry := yoke_private.monologue_entry(v_message, v_agent_id);
    v_entries := array_append(v_entries, v_entry);
    v_bytes := v_bytes + octet_length(v_entry);
    exit when v_bytes > 2000000;
  end loop;
  return '[' || array_to_string(v_entries, ',') || ']';
end $$;

-- turns/monologues_read.sql
-- One row for each read, {monologueId, actorId, afterSeq, lastSeq}, holding the first page of that range.
create or replace function yoke_private.monologues_read(p_reads jsonb) returns table (entries json)
language plpgsql stable as $$
begin
  return query
    select yoke_private.monologue_page(r."monologueId", r."actorId", r."afterSeq", r."lastSeq", p_summarised => false)
    from jsonb_to_recordset(p_reads) r ("monologueId" uuid, "actorId" uuid, "afterSeq" integer, "lastSeq" integer);
end $$;

call yoke_private.pin_plans('yoke_private.monologues_read');

-- turns/monologue_unseen.sql
-- The input and tool results that no stored step has seen, other than those which this turn or a later one is to answer.
create or replace function yoke_private.monologue_unseen(p_monologue_id uuid, p_turn_id uuid, p_last_seq integer) returns integer[]
language sql stable as $$
  select coalesce(array_agg(m.seq order by m.seq), '{}')
  from yoke.messages m left join (
    select (s.trace ->> 'sawSeq')::integer as saw_seq, s.turn_id from yoke.messages s
    where s.conversation_id = p_monologue_id and s.trace ? 'sawSeq' order by s.seq desc limit 1
  ) step on true
  where m.conversation_id = p_monologue_id and m.seq <= p_last_seq and m.erased_at is null
    and (m.seq > coalesce(step.saw_seq, 0) or (m.trace ->> 'heldBy')::uuid = step.turn_id)
    and coalesce(m.turn_id <> p_turn_id, m.gate is distinct from 'answer')
    and not coalesce(m.trace, '{}') ?| '{sawSeq,refused}' and coalesce(m.trace ->> 'note', '') not in ('summary', 'failure')
$$;

-- turns/messages_mark.sql
-- Adds to the trace of monologue messages, and has workers read those monologues again. The current monologue is locked.
create or replace function yoke_private.messages_mark(p_message_ids uuid[], p_mark jsonb) returns void
language plpgsql as $$
begin
  with marked as (
    update yoke.messages m set trace = coalesce(m.trace, '{}') || p_mark where m.id = any (p_message_ids) returning m.conversation_id
  )
  update yoke.conversations c set erasures = c.erasures + 1 where c.id = any (array(select conversation_id from marked));
end $$;

-- turns/steps_record.sql
-- Stores model steps, each {number, body, calls, trace}. A step without calls ends its turn.
-- A step that is sent again, because its answer was lost, is known by its number and stored once.
create or replace function yoke_private.steps_record(p_turn_ids uuid[], p_steps jsonb[]) returns void
language plpgsql as $$
declare
  v_drafts yoke_private.draft[];
  v_messages yoke.messages[];
  v_final uuid[];
  v_spent jsonb;
begin
  with counted as (
    update yoke_private.live_turns t set
      steps = t.steps + 1, failures = 0, error = null,
      -- Getting this far clears a turn of its crashes, unless it got here by leaving an interrupted call behind.
      crashes = case when t.crashes > 0 then t.crashes * (
        exists (select from yoke_private.tool_calls c where c.turn_id = t.id and c.is_error and not c.repeatable offset 0)
      )::integer else 0 end,
      (open_calls, input_tokens, output_tokens) = (
        select jsonb_array_length(step -> 'calls'),
          t.input_tokens + coalesce((step #> '{trace,inputTokens}')::bigint, 0),
          t.output_tokens + coalesce((step #> '{trace,outputTokens}')::bigint, 0)
        from (select p_steps[array_position(p_turn_ids, t.id)]) s (step)
      )
    where t.id = any (p_turn_ids) and t.steps + 1 = (p_steps[array_position(p_turn_ids, t.id)] -> 'number')::integer
    returning t.id, t.join_id, t.open_calls, p_steps[array_position(p_turn_ids, t.id)] as step
  )
  select
    array_agg(yoke_private.draft(
      j.tenant_id, j.monologue_id, yoke_private.normalise_body(t.step -> 'body'), p_in_monologue => true,
      p_author => j.monologue_participant_id, p_turn_id => t.id, p_trace => t.step -> 'trace'
    )) filter (where t.step ? 'body'),
    array_agg(t.id) filter (where t.open_calls = 0),
    jsonb_agg(jsonb_build_object('tenant_id', j.tenant_id, 'actor_id', j.actor_id, 'tokens', spent.tokens)) filter (where spent.tokens > 0)
  into v_drafts, v_final, v_spent
  from counted t,
    lateral (select * from yoke_private.joins j where j.id = t.join_id limit 1) j,
    lateral (select coalesce((t.step #> '{trace,inputTokens}')::bigint, 0) + coalesce((t.step #> '{trace,outputTokens}')::bigint, 0)) spent (tokens);

  v_messages := yoke_private.append(v_drafts);
  if v_final is not null then
    perform yoke_private.turns_end(v_final, 'done', null);
  end if;
  if coalesce(cardinality(v_final), 0) < cardinality(p_turn_ids) then
    perform yoke_private.calls_open(m, p_steps[array_position(p_turn_ids, m.turn_id)] -> 'calls')
    from unnest(v_messages) m where m.turn_id <> all (coalesce(v_final, '{}'));
  end if;
  if v_spent is not null then
    -- In one order, since every worker that runs an agent updates the same row.
    perform yoke_private.usage_add(s.tenant_id, s.actor_id, sum(s.tokens)::bigint)
    from jsonb_to_recordset(v_spent) s (tenant_id text, actor_id uuid, tokens bigint)
    group by s.actor_id, s.tenant_id order by s.actor_id;
  end if;
end $$;

-- turns/tenants_waiting.sql
-- The tenants with a turn to run, going round from just after p_after.
create or replace function yoke_private.tenants_waiting(p_after text, p_max integer, p_now timestamptz) returns text[]
language plpgsql stable as $$
declare
  v_tenants text[] := '{}';
  v_next text := p_after;
  v_wrapped boolean := p_after = '';
begin
  while cardinality(v_tenants) < p_max loop
    select t.tenant_id into v_next from yoke_private.live_turns t
    where t.status = 'queued' and t.tenant_id > v_next and t.run_at <= p_now order by t.tenant_id, t.run_at limit 1;
    if found then
      exit when v_next = v_tenants[1];
      v_tenants := v_tenants || v_next;
    else
      exit when v_wrapped;
      v_wrapped := true;
      v_next := '';
    end if;
  end loop;
  return v_tenants;
end $$;

-- turns/turn_cancel.sql
create or replace function yoke.turn_cancel(tenant_id text, turn_id uuid) returns setof yoke.turns rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_turn yoke_private.live_turns;
begin
  perform yoke_private.lock_forum(tenant_id, (yoke_private.find_turn(tenant_id, turn_id)).conversation_id);
  select * into v_turn from yoke_private.live_turns t where t.id = turn_id;
  if found then
    perform yoke_private.outbox_withhold(v_turn.join_id, turn_id, 'cancelled');
    perform yoke_private.turn_stop(v_turn, 'cancelled', null, null);
  end if;
  return next yoke_private.find_turn(tenant_id, turn_id);
end $$;

comment on function yoke.turn_cancel is
  'Stops a turn: its model call and tools are aborted, and nothing more of it is forwarded. A turn that has ended is returned as it is.';
call yoke_private.allow('app', 'yoke.turn_cancel');

-- turns/turn_for_message.sql
create or replace function yoke.turn_for_message(tenant_id text, message_id uuid) returns setof yoke.turns
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_copies uuid[] := yoke_private.message_copies((yoke_private.find_message(tenant_id, message_id)).id);
  v_turn_ids uuid[] := array(select m.turn_id from yoke.messages m where m.id = any (v_copies));
begin
  return query select * from yoke.turns t where t.id = any (v_turn_ids) order by t.id;
end $$;

comment on function yoke.turn_for_message is
  'The turns that took or wrote a message, one for each agent. There is none until ingestion has run, or if no agent is to answer it.';
call yoke_private.allow('app', 'yoke.turn_for_message');
call yoke_private.pin_plans('yoke.turn_for_message');

-- turns/turn_has_input.sql
-- Whether a monologue still holds something that this turn is to answer.
create or replace function yoke_private.turn_has_input(p_turn_id uuid, p_monologue_id uuid) returns boolean
language sql stable as $$
  select exists (
    select from yoke.messages m
    where m.conversation_id = p_monologue_id and m.turn_id = p_turn_id and m.gate = 'answer' and m.erased_at is null
  )
$$;

-- turns/turn_release.sql
-- Takes a turn from its worker, whose writes are refused from now on.
create or replace function yoke_private.turn_release(
  p_turn_id uuid, p_status text, p_delay interval default '0', p_error text default null, p_crashed boolean default false
) returns void
language plpgsql as $$
begin
  update yoke_private.live_turns t set
    status = p_status, fence = t.fence + 1, worker_id = null, claimed_at = null,
    -- A turn that only changes hands keeps its place in the queue.
    run_at = case when p_delay > '0' then clock_timestamp() + p_delay else t.run_at end,
    error = coalesce(left(p_error, 2000), t.error),
    failures = t.failures + (p_error is not null and not p_crashed)::integer,
    crashes = t.crashes + p_crashed::integer
  where t.id = p_turn_id;
  if p_status = 'queued' and p_delay = '0' then
    perform yoke_private.wake('processor');
  end if;
end $$;

-- turns/turn_resume.sql
create or replace function yoke_private.turn_resume(p_turn_id uuid) returns void
language plpgsql as $$
begin
  update yoke_private.live_turns t set status = 'queued', run_at = clock_timestamp() where t.id = p_turn_id and t.status = 'waiting';
  if found then
    perform yoke_private.wake('processor');
  end if;
end $$;

-- turns/turn_retry.sql
create or replace function yoke.turn_retry(tenant_id text, turn_id uuid) returns setof yoke.turns rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_join yoke_private.joins := yoke_private.lock_monologue(
    (select t.join_id from yoke_private.ended_turns t where t.id = turn_id and t.tenant_id = tenant_id)
  );
  v_status text := (yoke_private.find_turn(tenant_id, turn_id)).status;
begin
  if v_status not in ('failed', 'cancelled') or v_join.id is null then
    raise exception 'turn % is %: only a failed or cancelled turn can be retried', turn_id, v_status using errcode = 'YK409';
  elsif v_join.state <> 'active' then
    raise exception 'the agent of turn % %', turn_id, case v_join.state when 'left' then 'has left the forum' else 'is paused' end
      using errcode = 'YK409';
  elsif exists (select from yoke_private.live_turns t where t.monologue_id = v_join.monologue_id) then
    raise exception 'the agent of turn % is busy with another turn in this forum: retry when that has ended', turn_id
      using errcode = 'YK409';
  elsif not yoke_private.turn_has_input(turn_id, v_join.monologue_id) then
    raise exception 'turn % has nothing to answer: it was only a compaction, or its input has been erased or summarised', turn_id
      using errcode = 'YK409';
  end if;

  with revived as (
    delete from yoke_private.ended_turns t where t.id = turn_id returning t.*
  )
  insert into yoke_private.live_turns (
    id, tenant_id, join_id, monologue_id, fence, steps, steps_before_retry, input_tokens, output_tokens, created_at, started_at
  )
  select t.id, t.tenant_id, t.join_id, v_join.monologue_id, t.fence + 1, t.steps, t.steps, t.input_tokens, t.output_tokens,
    t.created_at, t.started_at
  from revived t;
  perform yoke_private.wake('processor');
  return next yoke_private.find_turn(tenant_id, turn_id);
end $$;

comment on function yoke.turn_retry is
  'Queues a failed or cancelled turn again. It carries on after its stored steps, with a fresh step limit, and repeats no tool call by itself.';
call yoke_private.allow('app', 'yoke.turn_retry');

-- turns/turn_spend.sql
-- Charges a turn for a model call that was not one of its steps. p_usage holds inputTokens and outputTokens.
create or replace function yoke_private.turn_spend(p_turn yoke_private.live_turns, p_usage jsonb) returns void
language plpgsql as $$
declare
  v_input bigint := p_usage ->> 'inputTokens';
  v_output bigint := p_usage ->> 'outputTokens';
begin
  update yoke_private.live_turns t set input_tokens = t.input_tokens + v_input, output_tokens = t.output_tokens + v_output
  where t.id = p_turn.id;
  perform yoke_private.usage_add(j.tenant_id, j.actor_id, v_input + v_output) from yoke_private.joins j where j.id = p_turn.join_id;
end $$;

-- turns/turn_stop.sql
-- Ends a turn early, as failed or cancelled. Every open call gets a result, so the transcript stays valid.
create or replace function yoke_private.turn_stop(p_turn yoke_private.live_turns, p_status text, p_error text, p_notice text) returns void
language plpgsql as $$
begin
  perform yoke_private.calls_finish(jsonb_agg(jsonb_build_object(
    'callId', c.id, 'isError', true,
    'output', case when c.status = 'running' and c.kind <> 'sql'
      then 'The call was cancelled while it ran, so it may have taken effect.'
      else 'The call was cancelled before it took effect.'
    end
  ) order by c.id))
  from yoke_private.tool_calls c where c.turn_id = p_turn.id and c.status <> 'done';

  if p_notice is not null and not p_turn.only_compacts then
    perform yoke_private.append(array[yoke_private.draft(
      j.tenant_id, j.monologue_id, yoke_private.normalise_body(yoke_private.text_body(p_notice)), p_in_monologue => true,
      p_author => j.monologue_participant_id, p_turn_id => p_turn.id, p_trace => '{"note": "failure"}'
    )])
    from yoke_private.joins j where j.id = p_turn.join_id;
  end if;
  perform yoke_private.turns_end(array[p_turn.id], p_status, left(p_error, 2000));
  if p_status = 'cancelled' then
    perform yoke_private.wake('heartbeat');
  end if;
end $$;

-- turns/turns_advance.sql
-- Moves running turns, whose monologues are locked, to what comes next, and describes those that a worker still holds.
-- With `calls` the worker runs them; without, it calls the model on the monologue up to lastSeq.
create or replace function yoke_private.turns_advance(p_turn_ids uuid[]) returns json
language plpgsql as $$
declare
  v_with_calls uuid[];
  v_ids uuid[];
  v_monologue_ids uuid[];
begin
  v_with_calls := array(select t.id from yoke_private.live_turns t where t.id = any (p_turn_ids) and (t.open_calls > 0 or t.ends_after_calls));
  if v_with_calls <> '{}' then
    perform yoke_private.calls_advance(id) from unnest(v_with_calls) id;
  end if;

  select array_agg(t.id), array_agg(t.monologue_id) into v_ids, v_monologue_ids
  from yoke_private.live_turns t where t.id = any (p_turn_ids) and t.open_calls = 0 and not t.only_compacts;
  if v_ids is not null then
    perform yoke_private.turns_take_input(v_ids, v_monologue_ids);
  end if;

  return (
    select coalesce(json_agg(state), '[]') from (
      select t.id as "turnId", t.fence, t.tenant_id as "tenantId", j.forum_id as "forumId", j.branch_id as "branchId",
        j.actor_id as "actorId", t.monologue_id as "monologueId", c.last_seq as "lastSeq", c.erasures,
        t.steps, t.steps_before_retry as "stepsBeforeRetry", t.failures, t.crashes,
        t.compaction_requested as "compactionRequested", t.only_compacts as "onlyCompacts",
        (select i.version from yoke.actor_instances i where i.actor_id = j.actor_id)
          + (select s.tools_version from yoke_private.settings s) as "definitionVersion",
        coalesce((
          select u.tokens from yoke_private.daily_usage u where u.actor_id = j.actor_id and u.day = (now() at time zone 'UTC')::date
        ), 0) as "tokensToday",
        case when t.open_calls > 0 then yoke_private.calls_running(t.id) end as calls,
        -- Usually all that is new to the worker, its last step and what followed, which then needs no second trip.
        (
          select json_agg(yoke_private.monologue_entry(m, j.monologue_participant_id) order by m.seq) from yoke.messages m
          where t.open_calls = 0 and m.conversation_id = t.monologue_id and m.seq > c.last_seq - 2 and pg_column_size(m.body) < 2000
        ) as latest
      from unnest(p_turn_ids) turn_id,
        lateral (select * from yoke_private.live_turns t where t.id = turn_id limit 1) t,
        lateral (select * from yoke_private.joins j where j.id = t.join_id limit 1) j,
        lateral (select c.last_seq, c.erasures from yoke.conversations c where c.id = t.monologue_id limit 1) c
      where t.status = 'running'
    ) state
  );
end $$;

-- turns/turns_claim.sql
-- Gives a worker up to p_max turns, shared evenly among the tenants that have some, oldest first within each.
create or replace function yoke_private.turns_claim(
  p_worker_id uuid, p_max integer, p_after_tenant text, out states json, out more boolean
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_now timestamptz := clock_timestamp();
  v_tenants text[] := yoke_private.tenants_waiting(p_after_tenant, p_max, v_now);
  v_ids uuid[];
  v_locked uuid[];
begin
  if v_tenants = '{}' then
    select '[]', false into states, more;
    return;
  end if;
  select array_agg(picked.id), array_agg(picked.monologue_id) into v_ids, v_locked from (
    -- A turn that was there at several crashes may be their cause, so a worker runs at most ten such turns
    -- at once, and after a fourth crash only one.
    (
      select t.id, t.monologue_id from yoke_private.live_turns t
      where t.crashes >= 3 and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
        and (
          select count(*) = 0 or (count(*) < 10 and greatest(t.crashes, max(s.crashes)) = 3) from yoke_private.live_turns s
          where s.crashes >= 3 and s.worker_id = p_worker_id
        )
        and exists (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked)
      limit 1
    )
    union all
    select share.* from unnest(v_tenants) tenant, lateral (
      select t.id, t.monologue_id
      from (
        select * from yoke_private.live_turns t
        where t.status = 'queued' and t.tenant_id = tenant and t.run_at <= v_now and t.crashes < 3 order by t.run_at offset 0
      ) t, lateral (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked) c
      limit ceil(p_max::real / cardinality(v_tenants))
    ) share
    limit p_max
  ) picked;

  with claimed as (
    update yoke_private.live_turns t set
      status = 'running', worker_id = p_worker_id, fence = t.fence + 1, claimed_at = v_now, started_at = coalesce(t.started_at, v_now)
    -- Checked again, now that the monologues are locked.
    where t.id = any (v_ids) and t.monologue_id = v_locked[array_position(v_ids, t.id)]
      and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
    returning t.id
  )
  select array_agg(c.id order by array_position(v_ids, c.id)) into v_ids from claimed c;

  states := yoke_private.turns_advance(v_ids);
  more := yoke_private.tenants_waiting('', 1, v_now) <> '{}';
end $$;

call yoke_private.pin_plans('yoke_private.turns_claim');

-- turns/turns_commit.sql
-- Every write that a worker makes to its turns. A change holds the turn's fence and any of: a model `step`, tool
-- `results`, a compaction's `swap`, a `failure`, or a `release` back to the queue; also the seqs that the provider
-- `refused`, and tokens `spent` on calls that gave neither step nor swap. It never waits for a lock.
-- A turn in `busy` was left alone and can be sent again. One in neither list is no longer this worker's.
create or replace function yoke_private.turns_commit(p_changes jsonb, out states json, out busy uuid[])
language plpgsql set lock_timeout = '1s' as $$
declare
  v_changes yoke_private.turn_change[] := array(select c from jsonb_populate_recordset(null::yoke_private.turn_change, p_changes) c);
  v_locked uuid[];
  v_held uuid[];
  v_stepped uuid[];
  v_steps jsonb[];
  v_results jsonb;
  v_others yoke_private.turn_change[];
begin
  v_locked := array(
    select c.id from yoke.conversations c
    where c.id = any (array(select t.monologue_id from yoke_private.live_turns t where t.id = any (array(select "turnId" from unnest(v_changes)))))
    for no key update skip locked
  );

  select
    array_agg(c."turnId") filter (where not t.locked),
    array_agg(c."turnId") filter (where t.locked),
    array_agg(c."turnId") filter (where t.locked and c.step is not null),
    array_agg(c.step) filter (where t.locked and c.step is not null),
    jsonb_path_query_array(jsonb_agg(c.results) filter (where t.locked and c.results is not null), '$[*][*]'),
    array_agg(c) filter (where t.locked and num_nonnulls(c.swap, c.failure, c.release, c.refused, c.spent) > 0)
  into busy, v_held, v_stepped, v_steps, v_results, v_others
  from unnest(v_changes) c, lateral (
    select t.fence, t.monologue_id = any (v_locked) as locked from yoke_private.live_turns t where t.id = c."turnId" limit 1
  ) t
  where t.fence = c.fence;

  if v_others is not null then
    -- First, since the rest may end the turn.
    perform yoke_private.turn_spend(t, c.spent)
    from unnest(v_others) c join yoke_private.live_turns t on t.id = c."turnId" where c.spent is not null;
    perform yoke_private.messages_mark(
      array(select m.id from yoke.messages m where m.conversation_id = t.monologue_id and m.seq = any (c.refused)), '{"refused": true}'
    )
    from unnest(v_others) c join yoke_private.live_turns t on t.id = c."turnId" where c.refused is not null;
  end if;
  if v_results is not null then
    perform yoke_private.calls_finish(v_results);
  end if;
  if v_stepped is not null then
    perform yoke_private.steps_record(v_stepped, v_steps);
  end if;
  if v_others is not null then
    perform case
      when c.swap is not null then yoke_private.monologue_swap(t, c.swap)
      when c.failure is not null then yoke_private.turn_stop(t, 'failed', c.failure ->> 'error', c.failure ->> 'notice')
      when c.release is not null then
        yoke_private.turn_release(t.id, 'queued', (c.release -> 'delayMs')::float8 * interval '1 millisecond', c.release ->> 'error')
    end
    from unnest(v_others) c join yoke_private.live_turns t on t.id = c."turnId";
  end if;

  v_held := array(select t.id from yoke_private.live_turns t where t.id = any (v_held) and t.worker_id is not null);
  states := case when v_held = '{}' then '[]' else yoke_private.turns_advance(v_held) end;
end $$;

call yoke_private.pin_plans('yoke_private.turns_commit');

-- turns/turns_end.sql
-- Ends turns whose monologues are locked, and starts the next wherever input or a compaction is waiting.
create or replace function yoke_private.turns_end(p_turn_ids uuid[], p_status text, p_error text) returns void
language plpgsql as $$
declare
  v_waiting uuid[];
  v_to_compact uuid[];
begin
  with ended as (
    delete from yoke_private.live_turns t where t.id = any (p_turn_ids) returning t.*
  ), recorded as (
    insert into yoke_private.ended_turns (
      id, tenant_id, join_id, status, fence, steps, input_tokens, output_tokens, error, created_at, started_at
    )
    select t.id, t.tenant_id, t.join_id, p_status, t.fence, t.steps, t.input_tokens, t.output_tokens, p_error, t.created_at, t.started_at
    from ended t where not t.only_compacts or p_status = 'failed'
    returning id, tenant_id, join_id
  ), announced as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, turn_id, note)
    select 'egress', r.tenant_id, r.join_id, r.id, p_status from recorded r
  )
  select
    array_agg(t.monologue_id) filter (where exists (select from yoke_private.awaiting_input i where i.monologue_id = t.monologue_id offset 0)),
    array_agg(t.monologue_id) filter (
      where t.compaction_requested and not t.only_compacts and (select j.state from yoke_private.joins j where j.id = t.join_id) <> 'left'
    )
  into v_waiting, v_to_compact
  from ended t;
  perform yoke_private.wake('egress');

  if v_waiting is not null then
    perform yoke_private.turns_take_input(array_agg(t.id), array_agg(t.monologue_id)) from yoke_private.turns_start(v_waiting) t;
  end if;
  if v_to_compact is not null then
    perform yoke_private.compaction_request(v_to_compact);
  end if;
end $$;

-- turns/turns_start.sql
-- Queues a turn in each of these locked monologues that has none.
create or replace function yoke_private.turns_start(p_monologue_ids uuid[]) returns setof yoke_private.live_turns
language plpgsql as $$
begin
  return query
    insert into yoke_private.live_turns (tenant_id, join_id, monologue_id)
    select j.tenant_id, j.id, j.monologue_id from yoke_private.joins j
    where j.monologue_id = any (p_monologue_ids)
      and (select t.id from yoke_private.live_turns t where t.monologue_id = j.monologue_id) is null
    returning *;
  if found then
    perform yoke_private.wake('processor');
  end if;
end $$;

-- turns/turns_take_input.sql
-- Gives each turn the input that waits in its monologue, except follow-ups that are held until it ends.
create or replace function yoke_private.turns_take_input(p_turn_ids uuid[], p_monologue_ids uuid[]) returns void
language plpgsql as $$
begin
  update yoke_private.awaiting_input i set turn_id = p_turn_ids[array_position(p_monologue_ids, i.monologue_id)]
  where i.monologue_id = any (p_monologue_ids)
    and (i.trace ->> 'heldBy')::uuid is distinct from p_turn_ids[array_position(p_monologue_ids, i.monologue_id)];
end $$;

-- turns/usage_add.sql
create or replace function yoke_private.usage_add(p_tenant_id text, p_actor_id uuid, p_tokens bigint) returns void
language plpgsql as $$
begin
  insert into yoke_private.daily_usage as u (tenant_id, actor_id, day, tokens)
  values (p_tenant_id, p_actor_id, (now() at time zone 'UTC')::date, p_tokens)
  on conflict (actor_id, day, tenant_id) do update set tokens = u.tokens + excluded.tokens;
end $$;


-- Tools
-- tools/call_decide.sql
create or replace function yoke_private.call_decide(p_tenant_id text, p_call_id uuid, p_decision text, p_decided_by text, p_reason text)
returns setof yoke.approvals rows 1
language plpgsql as $$
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(p_tenant_id, p_call_id);
begin
  if v_call.decision is distinct from 'pending' or v_call.due_at <= clock_timestamp() then
    raise exception 'tool call % %', p_call_id, coalesce('is already ' || replace(v_call.decision, 'pending', 'expired'), 'needs no approval')
      using errcode = 'YK409';
  end if;
  if length(p_reason) > 10000 then
    raise exception 'reason is % characters long; the limit is 10000', length(p_reason) using errcode = 'YK413';
  end if;
  update yoke_private.tool_calls c set
    status = 'ready', due_at = null, decision = p_decision, decided_by = yoke_private.check_name('decided_by', p_decided_by),
    decided_at = clock_timestamp(), reason = p_reason
  where c.id = p_call_id;

  if p_decision = 'denied' then
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', p_call_id, 'isError', true, 'output', 'The call was denied, so it did not run.' || coalesce(' Reason: ' || p_reason, '')
    )));
  elsif v_call.kind = 'external' then
    perform yoke_private.call_offer(v_call);
  else
    perform yoke_private.turn_resume(v_call.turn_id);
  end if;
  return query select * from yoke.approvals a where a.id = p_call_id;
end $$;

-- tools/call_emit.sql
create or replace function yoke_private.call_emit(p_call yoke_private.tool_calls, p_type text) returns void
language sql as $$
  select yoke_private.emit(j.tenant_id, j.forum_id, p_type, jsonb_build_object('callId', p_call.id, 'turnId', p_call.turn_id))
  from yoke_private.joins j where j.id = p_call.join_id
$$;

-- tools/call_offer.sql
-- Starts an external call's deadline and tells the apps that wait for one.
create or replace function yoke_private.call_offer(p_call yoke_private.tool_calls) returns void
language plpgsql as $$
begin
  update yoke_private.tool_calls c set due_at = clock_timestamp() + c.timeout where c.id = p_call.id;
  perform yoke_private.call_emit(p_call, 'agent.tool.requested');
  perform yoke_private.notify('yoke_tools', '');
end $$;

-- tools/calls_advance.sql
-- Marks the calls that the turn's worker is to run as started, before it runs them. If it has none to run,
-- the turn waits for approvals and external tools without a worker.
create or replace function yoke_private.calls_advance(p_turn_id uuid) returns void
language plpgsql as $$
declare
  v_turn yoke_private.live_turns;
  v_unknown jsonb;
begin
  select * into v_turn from yoke_private.live_turns t where t.id = p_turn_id;
  select jsonb_agg(jsonb_build_object(
    'callId', c.id, 'isError', true,
    'output', 'Outcome unknown: the call was interrupted, so it may or may not have taken effect. Check before you repeat it.'
  ) order by c.id) into v_unknown
  from yoke_private.tool_calls c
  where c.turn_id = p_turn_id and c.status = 'running' and c.fence < v_turn.fence and not c.repeatable;
  if v_unknown is not null then
    perform yoke_private.calls_finish(v_unknown);
    v_turn.open_calls := v_turn.open_calls - jsonb_array_length(v_unknown);
  end if;

  if v_turn.open_calls = 0 then
    if v_turn.ends_after_calls then
      perform yoke_private.turns_end(array[p_turn_id], 'done', null);
    end if;
    return;
  end if;
  update yoke_private.tool_calls c set
    status = 'running', fence = v_turn.fence, attempts = c.attempts + 1, started_at = clock_timestamp()
  where c.turn_id = p_turn_id and c.kind <> 'external' and (c.status = 'ready' or (c.status = 'running' and c.fence < v_turn.fence));
  if not found and yoke_private.calls_running(p_turn_id) is null then
    perform yoke_private.turn_release(p_turn_id, 'waiting');
  end if;
end $$;

-- tools/calls_expire.sql
-- Ends approvals and external calls that are past their deadline. True if there may be more.
create or replace function yoke_private.calls_expire() returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due record;
  v_call yoke_private.tool_calls;
  v_expired integer := 0;
begin
  for v_due in
    select c.id, c.turn_id, monologue.id as monologue_id from yoke_private.tool_calls c, lateral (
      select m.id from yoke.conversations m
      where m.id = (select t.monologue_id from yoke_private.live_turns t where t.id = c.turn_id) for no key update skip locked
    ) monologue
    where c.due_at <= now() limit 200
  loop
    -- An app that holds the call may be about to complete it.
    select * into v_call from yoke_private.tool_calls c where c.id = v_due.id and c.due_at <= now() for no key update skip locked;
    continue when not found;
    update yoke_private.tool_calls c set decision = 'expired', decided_at = now() where c.id = v_call.id and c.decision = 'pending';
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object('callId', v_call.id, 'isError', true, 'output', case
      when v_call.status = 'approval' then 'The approval expired before anyone decided, so the call did not run.'
      when v_call.attempts = 0 then 'The call timed out: nothing took it before its deadline.'
      else 'The call timed out: it was taken, but no result came before its deadline.'
    end)));
    v_expired := v_expired + 1;
  end loop;
  return v_expired = 200;
end $$;

call yoke_private.pin_plans('yoke_private.calls_expire');

-- tools/calls_finish.sql
-- Stores results, each {callId, output, isError, endsTurn, quotes, inputTokens, outputTokens}, for calls whose monologues are locked.
-- A call's first result stands. `quotes` lists messages whose text the output repeats, so that erasure finds it.
create or replace function yoke_private.calls_finish(p_results jsonb) returns void
language plpgsql as $$
declare
  v_result jsonb;
  v_quotes uuid[];
  v_call yoke_private.tool_calls;
  v_turn yoke_private.live_turns;
  v_drafts yoke_private.draft[];
begin
  for v_result in select jsonb_array_elements(p_results) loop
    v_quotes := null;
    if v_result ? 'quotes' then
      v_quotes := array(
        select m.id from yoke.messages m
        where m.id = any (array(select jsonb_array_elements_text(v_result -> 'quotes')::uuid)) and m.erased_at is null
        for key share skip locked
      );
      if not to_jsonb(v_quotes) @> (v_result -> 'quotes') then
        v_result := v_result || jsonb_build_object('isError', true, 'output', case
          when exists (
            select from yoke.messages m, yoke_private.tool_calls c
            where m.id = any (array(select jsonb_array_elements_text(v_result -> 'quotes')::uuid))
              and c.id = (v_result ->> 'callId')::uuid and m.erased_at < c.started_at
          ) then 'The result quotes a message that had been erased, so it was dropped. The same call again will not help.'
          else 'A message was erased while the call ran. Call the tool again.'
        end);
      end if;
    end if;

    update yoke_private.tool_calls c set
      status = 'done', is_error = (v_result -> 'isError')::boolean, due_at = null, claimed_until = null, finished_at = clock_timestamp(),
      decision = case c.decision when 'pending' then 'cancelled' else c.decision end
    where c.id = (v_result ->> 'callId')::uuid and c.status <> 'done'
    returning c.* into v_call;
    continue when not found;

    update yoke_private.live_turns t set
      open_calls = t.open_calls - 1, ends_after_calls = t.ends_after_calls or v_result @> '{"endsTurn": true}'
    where t.id = v_call.turn_id returning t.* into v_turn;
    if v_result ? 'inputTokens' then
      perform yoke_private.turn_spend(v_turn, v_result);
    end if;
    if v_turn.status = 'waiting' and v_turn.open_calls = 0 then
      perform yoke_private.turn_resume(v_turn.id);
    end if;
    v_drafts := v_drafts || yoke_private.draft(
      v_turn.tenant_id, v_turn.monologue_id,
      yoke_private.normalise_body(jsonb_build_object('parts', jsonb_build_array(jsonb_build_object(
        'type', 'tool_result', 'toolCallId', v_call.tool_call_id, 'output', v_result -> 'output', 'isError', v_call.is_error
      )))),
      p_in_monologue => true, p_turn_id => v_turn.id,
      p_relations => (select jsonb_agg(jsonb_build_object('relationType', 'mirror', 'targetMessageId', q)) from unnest(v_quotes) q)
    );
  end loop;
  perform yoke_private.append(v_drafts);
end $$;

-- tools/calls_open.sql
-- Records a step's calls as the worker planned them. One that comes with an `error` is answered with it at once.
create or replace function yoke_private.calls_open(p_step yoke.messages, p_calls jsonb) returns void
language plpgsql as $$
declare
  v_join_id uuid := (select t.join_id from yoke_private.live_turns t where t.id = p_step.turn_id);
  v_planned record;
  v_call yoke_private.tool_calls;
  v_errors jsonb[];
begin
  for v_planned in
    select * from jsonb_to_recordset(p_calls) c (
      "toolCallId" text, name text, kind text, approval boolean, idempotent boolean, "timeoutMs" float8, "approvalTimeoutMs" float8, error text
    )
  loop
    v_planned.approval := v_planned.approval and v_planned.error is null;
    insert into yoke_private.tool_calls (
      tenant_id, join_id, turn_id, message_id, tool_call_id, name, kind, repeatable, timeout, status, decision, due_at
    ) values (
      p_step.tenant_id, v_join_id, p_step.turn_id, p_step.id, v_planned."toolCallId", v_planned.name, v_planned.kind,
      v_planned.idempotent or v_planned.kind = 'sql', v_planned."timeoutMs" * interval '1 millisecond',
      case when v_planned.approval then 'approval' else 'ready' end,
      case when v_planned.approval then 'pending' end,
      case when v_planned.approval then clock_timestamp() + v_planned."approvalTimeoutMs" * interval '1 millisecond' end
    ) returning * into v_call;

    if v_planned.error is not null then
      v_errors := v_errors || jsonb_build_object('callId', v_call.id, 'output', v_planned.error, 'isError', true);
    elsif v_planned.approval then
      perform yoke_private.call_emit(v_call, 'agent.approval.requested');
    elsif v_call.kind = 'external' then
      perform yoke_private.call_offer(v_call);
    end if;
  end loop;
  if v_errors is not null then
    perform yoke_private.calls_finish(to_jsonb(v_errors));
  end if;
end $$;

-- tools/calls_running.sql
-- The calls that a turn's worker is to run. They all come from one step, which is read once for all their inputs.
-- A SQL tool reads its own.
create or replace function yoke_private.calls_running(p_turn_id uuid) returns json
language plpgsql stable as $$
declare
  v_calls yoke_private.tool_calls[] := array(
    select c from yoke_private.tool_calls c where c.turn_id = p_turn_id and c.status = 'running' and c.kind <> 'external'
  );
  v_inputs jsonb;
begin
  if exists (select from unnest(v_calls) c where c.kind = 'worker') then
    -- Backwards, so that the first of two parts with one id wins, as in yoke.tool_calls.
    select jsonb_object_agg(p.part ->> 'toolCallId', p.part -> 'input' order by p.position desc) into v_inputs
    from yoke.messages m, jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
    where m.id = v_calls[1].message_id and p.part ->> 'type' = 'tool_call';
  end if;
  return (
    select json_agg(json_build_object('id', c.id, 'name', c.name, 'kind', c.kind, 'input', v_inputs -> c.tool_call_id) order by c.id)
    from unnest(v_calls) c
  );
end $$;

-- tools/check_handler.sql
-- Returns the function's qualified name if it can be a SQL tool.
create or replace function yoke_private.check_handler(p_handler oid) returns text
language plpgsql stable as $$
declare
  v_function pg_proc;
  v_refusal text;
begin
  select * into v_function from pg_proc p where p.oid = p_handler;
  if not found then
    raise exception 'the tool''s function no longer exists' using errcode = 'YK404';
  end if;
  v_refusal := case
    when oidvectortypes(v_function.proargtypes) <> 'jsonb, jsonb' or v_function.proretset or v_function.prokind <> 'f'
      then 'must take (input jsonb, context jsonb) and return one value'
    when not v_function.prosecdef then 'must be SECURITY DEFINER, so that it has its owner''s privileges and not the worker''s'
    when not has_function_privilege(p_handler, 'execute') or not has_schema_privilege(v_function.pronamespace, 'usage')
      then format('cannot be called by %s: grant that role EXECUTE on it and USAGE on its schema', current_user)
  end;
  if v_refusal is not null then
    raise exception 'function % %', v_function.proname, v_refusal using errcode = 'YK400';
  end if;
  return format('%s.%I', v_function.pronamespace::regnamespace, v_function.proname);
end $$;

-- tools/lock_call.sql
-- Waits for the call's monologue, and returns the call as it then stands.
create or replace function yoke_private.lock_call(p_tenant_id text, p_call_id uuid) returns yoke_private.tool_calls
language plpgsql as $$
declare
  v_call yoke_private.tool_calls;
begin
  perform yoke_private.lock_monologue(c.join_id) from yoke_private.tool_calls c where c.id = p_call_id and c.tenant_id = p_tenant_id;
  select * into v_call from yoke_private.tool_calls c where c.id = p_call_id and c.tenant_id = p_tenant_id for no key update;
  if not found then
    raise exception 'tool call % was not found', p_call_id using errcode = 'YK404';
  end if;
  return v_call;
end $$;

-- tools/sql_tool_finish.sql
create or replace function yoke_private.sql_tool_finish(p_call yoke.tool_calls, p_fence integer, p_output jsonb) returns void
language plpgsql as $$
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(p_call.tenant_id, p_call.id);
begin
  if v_call.status = 'done' or p_fence is distinct from (select t.fence from yoke_private.live_turns t where t.id = v_call.turn_id) then
    raise exception 'tool call % is no longer this worker''s', p_call.id using errcode = 'YK409';
  end if;
  perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object('callId', p_call.id, 'output', p_output, 'isError', false)));
end $$;

call yoke_private.pin_plans('yoke_private.sql_tool_finish');

-- tools/sql_tool_run.sql
-- Runs a SQL tool and stores its result in one transaction. Any error, or a lost fence, rolls back both.
-- It changes no setting, so the tool plans and resolves names as it would anywhere else.
create or replace function yoke_private.sql_tool_run(p_call_id uuid, p_fence integer) returns void
language plpgsql as $$
declare
  v_call yoke.tool_calls;
  v_output jsonb;
begin
  select * into v_call from yoke.tool_calls c where c.id = p_call_id and c.status = 'running';
  if not found then
    return;
  end if;
  execute format('select to_jsonb(%s($1, $2))', yoke_private.check_handler(
    (select to_regprocedure(t.handler || '(jsonb, jsonb)') from yoke_private.tools t where t.name = v_call.name)
  )) into v_output using v_call.input, jsonb_build_object(
    'tenantId', v_call.tenant_id, 'conversationId', v_call.conversation_id, 'actorId', v_call.actor_id,
    'turnId', v_call.turn_id, 'idempotencyKey', v_call.id
  );
  set constraints all immediate;
  perform yoke_private.sql_tool_finish(v_call, p_fence, v_output);
end $$;

-- tools/tool_approve.sql
create or replace function yoke.tool_approve(tenant_id text, call_id uuid, decided_by text, reason text default null)
returns setof yoke.approvals rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke_private.call_decide(tenant_id, call_id, 'approved', decided_by, reason)
$$;

comment on function yoke.tool_approve is 'Lets a call in yoke.approvals run, with exactly the input shown there, and records who decided and why.';
call yoke_private.allow('app', 'yoke.tool_approve');

-- tools/is_on_offer.sql
-- Whether an external call is within its deadline, which ends with its result, and under nobody's lease.
create or replace function yoke_private.is_on_offer(p_call yoke_private.tool_calls) returns boolean
language sql volatile
return p_call.due_at > clock_timestamp() and coalesce(p_call.claimed_until, '-infinity') <= clock_timestamp();

-- tools/tool_claim.sql
create or replace function yoke.tool_claim(names text[], max_rows integer default 1, lease interval default '30 seconds', tenant_id text default null)
returns setof yoke.tool_calls
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[] := '{}';
  v_next uuid[];
begin
  if coalesce(cardinality(names), 0) = 0 then
    raise exception 'names must list at least one tool' using errcode = 'YK400';
  elsif lease is null or lease <= '0' then
    raise exception 'lease must be longer than zero' using errcode = 'YK400';
  end if;
  max_rows := yoke_private.check_page(max_rows);
  -- Each tool's queue is read in the order of its own index. One search by id would walk every call that was ever made.
  while cardinality(v_ids) < max_rows loop
    v_next := array(
      select distinct c.id from unnest(names) n (name), lateral (
        select c.id from yoke_private.tool_calls c
        where c.kind = 'external' and c.status in ('ready', 'running') and c.name = any (array[n.name])
          and c.id > yoke_private.page_after(v_next[cardinality(v_next)]) and (tenant_id is null or c.tenant_id = tenant_id)
          and yoke_private.is_on_offer(c)
        order by c.name, c.id limit max_rows
      ) c
      order by c.id limit max_rows - cardinality(v_ids)
    );
    exit when v_next = '{}';
    v_ids := v_ids || array(
      select c.id from yoke_private.tool_calls c where c.id = any (v_next) and yoke_private.is_on_offer(c) for no key update skip locked
    );
  end loop;
  update yoke_private.tool_calls c set
    status = 'running', attempts = c.attempts + 1, claimed_until = clock_timestamp() + lease, started_at = clock_timestamp()
  where c.id = any (v_ids);
  return query select * from yoke.tool_calls c where c.id = any (v_ids) order by c.id;
end $$;

comment on function yoke.tool_claim is
  'Takes waiting calls of these external tools, oldest first, in every tenant unless one is named. A call that is not completed comes back when its lease ends. Channel yoke_tools announces new ones.';
call yoke_private.allow('app', 'yoke.tool_claim');
call yoke_private.pin_plans('yoke.tool_claim');

-- tools/tool_complete.sql
create or replace function yoke.tool_complete(tenant_id text, call_id uuid, output jsonb, is_error boolean default false)
returns setof yoke.tool_calls rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(tenant_id, call_id);
  v_refusal text := case
    when v_call.kind <> 'external' then 'is not of an external tool'
    when v_call.status = 'approval' then 'has not been approved'
    when v_call.status = 'done' then 'already has its result: it was completed, cancelled, denied or timed out'
  end;
begin
  if v_refusal is not null then
    raise exception 'tool call % %', call_id, v_refusal using errcode = 'YK409';
  end if;
  perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object('callId', call_id, 'output', output, 'isError', is_error is true)));
  return query select * from yoke.tool_calls c where c.id = call_id;
end $$;

comment on function yoke.tool_complete is
  'Stores an external call''s result in the caller''s transaction. A call that already has one raises YK409, which rolls the caller''s writes back too, so they happen exactly once.';
call yoke_private.allow('app', 'yoke.tool_complete');
call yoke_private.pin_plans('yoke.tool_complete');

-- tools/tool_define.sql
create or replace function yoke.tool_define(
  name text, description text, input_schema jsonb default '{"type": "object"}', handler regproc default null,
  approval boolean default false, timeout interval default null, approval_timeout interval default null
) returns setof yoke.tools rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_refusal text := case
    when name is null or name !~ '^[A-Za-z0-9_-]{1,64}$' then 'name must be 1 to 64 letters, digits, underscores or hyphens'
    when description is null then 'description is required'
    when yoke_private.check_object('input_schema', input_schema) ->> 'type' is distinct from 'object'
      then 'input_schema must be a JSON Schema with "type": "object"'
    when least(timeout, approval_timeout) < '1 millisecond' then 'timeout and approval_timeout must be longer than zero'
    when handler is not null and timeout > '24 days' then 'timeout must be at most 24 days'
  end;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  end if;
  perform yoke.tool_drop(name);
  insert into yoke_private.tools (name, description, input_schema, handler, approval, timeout, approval_timeout) values (
    name, description, input_schema, case when handler is not null then yoke_private.check_handler(handler) end,
    approval is true, timeout, approval_timeout
  );
  return query select * from yoke.tools t where t.name = name;
end $$;

comment on function yoke.tool_define is
  'Registers a tool that agents can list, replacing one of the same name. With a handler, a SECURITY DEFINER function of (input jsonb, context jsonb), it is a SQL tool; without, an external one.';
call yoke_private.allow('owner', 'yoke.tool_define');

-- tools/tool_deny.sql
create or replace function yoke.tool_deny(tenant_id text, call_id uuid, decided_by text, reason text default null)
returns setof yoke.approvals rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke_private.call_decide(tenant_id, call_id, 'denied', decided_by, reason)
$$;

comment on function yoke.tool_deny is 'Refuses a call in yoke.approvals, and records who decided. The model is given the reason.';
call yoke_private.allow('app', 'yoke.tool_deny');

-- tools/tool_drop.sql
create or replace function yoke.tool_drop(name text) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  update yoke_private.settings set tools_version = tools_version + 1 where singleton;
  delete from yoke_private.tools t where t.name = tool_drop.name;
$$;

comment on function yoke.tool_drop is 'Removes a tool that tool_define registered. Turns of agents that still list it fail.';
call yoke_private.allow('owner', 'yoke.tool_drop');


-- Compaction
-- compaction/agent_compact.sql
create or replace function yoke.agent_compact(tenant_id text, conversation_id uuid, actor_id uuid, branch_id uuid default null)
returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_stint yoke.participants := yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id);
begin
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  perform yoke_private.compaction_request(array[(yoke_private.lock_monologue(j.id)).monologue_id])
  from yoke_private.joins j
  where j.forum_id = conversation_id and j.forum_participant_id = v_stint.id and j.branch_id is not distinct from branch_id;
end $$;

comment on function yoke.agent_compact is
  'Asks a worker to replace the agent''s monologue with a summary and the recent turns. agent.monologue.compacted follows, unless there is nothing to summarise.';
call yoke_private.allow('app', 'yoke.agent_compact');

-- compaction/compaction_request.sql
-- A locked monologue is compacted before its live turn's next step, or else by a turn that does nothing more.
create or replace function yoke_private.compaction_request(p_monologue_ids uuid[]) returns void
language plpgsql as $$
declare
  v_started uuid[] := array(select t.id from yoke_private.turns_start(p_monologue_ids) t);
begin
  update yoke_private.live_turns t set compaction_requested = true, only_compacts = t.only_compacts or t.id = any (v_started)
  where t.monologue_id = any (p_monologue_ids);
end $$;

-- compaction/monologue_carry.sql
-- Fills a new monologue: the summary, then copies of the kept messages. Copies are never forwarded, and start no turn.
-- Reasoning and providerData stay behind, because providers bind them to the history that came before.
create or replace function yoke_private.monologue_carry(p_old_id uuid, p_join yoke_private.joins, p_summary text, p_kept integer[])
returns void
language plpgsql as $$
declare
  v_kept yoke.messages[] := array(
    select m from yoke.messages m
    where m.conversation_id = p_old_id and m.seq = any (p_kept) and m.body @? '$.parts[*] ? (@.type != "reasoning")' order by m.seq
  );
  v_seqs integer[] := array(select m.seq from unnest(v_kept) m);
begin
  perform yoke_private.append(
    yoke_private.draft(
      p_join.tenant_id, p_join.monologue_id, yoke_private.normalise_body(yoke_private.text_body(p_summary, 'markdown')),
      p_in_monologue => true, p_trace => '{"note": "summary"}'
    ) || array(
      select yoke_private.draft(
        m.tenant_id, p_join.monologue_id,
        jsonb_set(m.body, '{parts}', (
          select jsonb_agg(part - 'providerData') from jsonb_array_elements(m.body -> 'parts') part where part ->> 'type' <> 'reasoning'
        )),
        p_in_monologue => true, p_type => m.type, p_source_id => m.id, p_turn_id => m.turn_id, p_gate => m.gate,
        p_author => (
          select p.id from yoke.participants p
          where p.conversation_id = p_join.monologue_id and p.actor_id = yoke_private.actor_of(m.author_participant_id)
        ),
        p_trace => jsonb_strip_nulls((m.trace - 'inputTokens' - 'outputTokens')
          || jsonb_build_object('sawSeq', 1 + width_bucket((m.trace ->> 'sawSeq')::integer, v_seqs)))
      )
      from unnest(v_kept) m
    )
  );
end $$;

-- compaction/monologue_summarised.sql
-- The next page of what a compacted monologue gave to its successor's summary.
create or replace function yoke_private.monologue_summarised(p_monologue_id uuid, p_actor_id uuid, p_after_seq integer) returns json
language sql stable as $$
  select yoke_private.monologue_page(c.id, p_actor_id, p_after_seq, c.last_seq, p_summarised => true)
  from yoke.conversations c where c.id = p_monologue_id
$$;

call yoke_private.pin_plans('yoke_private.monologue_summarised');

-- compaction/monologue_swap.sql
-- Replaces a turn's locked monologue. p_swap is {monologueId, erasures, lastSeq} as the worker read it, with
-- {summary, keepSeqs, inputTokens, outputTokens} unless there was nothing to summarise.
create or replace function yoke_private.monologue_swap(p_turn yoke_private.live_turns, p_swap jsonb) returns void
language plpgsql as $$
declare
  v_old yoke.conversations := yoke_private.find_conversation(p_turn.tenant_id, p_turn.monologue_id);
  v_join yoke_private.joins;
begin
  -- Sent twice, or written from something that has since been erased.
  if (v_old.id, v_old.erasures) <> ((p_swap ->> 'monologueId')::uuid, (p_swap -> 'erasures')::integer) then
    return;
  end if;
  select * into v_join from yoke_private.joins j where j.id = p_turn.join_id;
  if p_swap ? 'summary' then
    v_join := yoke_private.monologue_open(v_join);
  end if;
  update yoke_private.live_turns t set monologue_id = v_join.monologue_id, compaction_requested = false where t.id = p_turn.id;

  if p_swap ? 'summary' then
    update yoke_private.joins j set monologue_id = v_join.monologue_id, monologue_participant_id = v_join.monologue_participant_id
    where j.id = v_join.id;
    insert into yoke.participants (tenant_id, conversation_id, actor_id, metadata)
    select p.tenant_id, v_join.monologue_id, p.actor_id, p.metadata from yoke.participants p
    where p.conversation_id = v_old.id and p.left_at is null and p.actor_id <> v_join.actor_id;

    -- Whatever the summary's writer did not see is kept as well.
    perform yoke_private.monologue_carry(v_old.id, v_join, p_swap ->> 'summary', array(
      select jsonb_array_elements(p_swap -> 'keepSeqs')::integer
      union select generate_series((p_swap -> 'lastSeq')::integer + 1, v_old.last_seq)
      union select m.seq from yoke.messages m where m.conversation_id = v_old.id and m.gate = 'answer' and m.turn_id is null
    ));
    update yoke_private.awaiting_input i set gate = 'carried' where i.monologue_id = v_old.id;

    if v_join.branch_id is null then
      perform yoke_private.stint_point_to(v_join);
    end if;
    perform yoke_private.emit(
      v_join.tenant_id, v_join.forum_id, 'agent.monologue.compacted',
      yoke_private.join_payload(v_join) || jsonb_build_object('previousMonologueId', v_old.id)
    );
    perform yoke_private.turn_spend(p_turn, p_swap);
  end if;
  if p_turn.only_compacts then
    perform yoke_private.turns_end(array[p_turn.id], 'done', null);
  end if;
end $$;

-- compaction/monologues_behind_summary.sql
-- The earlier monologues from which an erased summary can be written again, oldest first:
-- those since the last one whose own summary is intact.
create or replace function yoke_private.monologues_behind_summary(p_monologue_id uuid) returns setof uuid
language sql stable as $$
  with earlier as (
    select c.id, c.generation, exists (
      select from yoke.messages m
      where m.conversation_id = c.id and m.seq = 1 and m.trace ->> 'note' = 'summary' and m.erased_at is not null
    ) as summary_erased
    from yoke.conversations c
    where c.join_id = (select own.join_id from yoke.conversations own where own.id = p_monologue_id) and c.id <> p_monologue_id
  )
  select e.id from earlier e
  where e.generation >= (select max(intact.generation) from earlier intact where not intact.summary_erased)
  order by e.generation
$$;


-- Reads for apps and the console
-- reads/agent_list.sql
create or replace function yoke.agent_list(tenant_id text, after_id uuid default null, max_rows integer default 100)
returns setof yoke.actor_instances
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query select * from yoke.actor_instances i where i.tenant_id = tenant_id and i.id > yoke_private.page_after(after_id)
    order by i.id limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.agent_list is
  'A page of a tenant''s agents with their stored configs, oldest first.';
call yoke_private.allow('app', 'yoke.agent_list');
call yoke_private.pin_plans('yoke.agent_list');

-- reads/agent_list_monologues.sql
create or replace function yoke.agent_list_monologues(
  tenant_id text, conversation_id uuid, before_id uuid default null, max_rows integer default 100
) returns setof yoke.monologues
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.find_conversation(tenant_id, conversation_id);
  return query select * from (select * from yoke.monologues m where m.conversation_id = conversation_id offset 0) m
    where m.id < yoke_private.page_before(before_id) order by m.id desc limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.agent_list_monologues is
  'A page of a forum''s monologues, newest first.';
call yoke_private.allow('app', 'yoke.agent_list_monologues');
call yoke_private.pin_plans('yoke.agent_list_monologues');

-- reads/check_reader.sql
-- A caller with `app` access may read without naming a viewer. A member always reads as itself.
create or replace function yoke_private.check_reader(p_tenant_id text, p_conversation_id uuid, p_viewer_actor_id uuid default null)
returns yoke.conversations
language plpgsql stable as $$
declare
  v_viewer uuid := coalesce(p_viewer_actor_id, yoke_private.member_actor(p_tenant_id));
begin
  if v_viewer is not null then
    perform yoke_private.check_viewer(p_tenant_id, p_conversation_id, v_viewer);
  end if;
  return yoke_private.find_conversation(p_tenant_id, p_conversation_id);
end $$;

-- reads/check_status.sql
-- The statuses that a filter lets through: the one named, or all of them.
create or replace function yoke_private.check_status(p_status text, p_known text[]) returns text[]
language plpgsql immutable as $$
begin
  if p_status <> all (p_known) then
    raise exception 'status must be one of %', array_to_string(p_known, ', ') using errcode = 'YK400';
  end if;
  return case when p_status is null then p_known else array[p_status] end;
end $$;

-- reads/conversation_get.sql
create or replace function yoke.conversation_get(tenant_id text, conversation_id uuid) returns setof yoke.conversations rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return next yoke_private.check_reader(tenant_id, conversation_id);
end $$;

comment on function yoke.conversation_get is
  'One conversation. A member must be an active participant.';
call yoke_private.allow('member', 'yoke.conversation_get');
call yoke_private.pin_plans('yoke.conversation_get');

-- reads/conversation_get_message.sql
create or replace function yoke.conversation_get_message(tenant_id text, message_id uuid) returns setof yoke.linked_messages rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  -- First, so that a member learns nothing about another tenant's ids.
  perform yoke_private.member_actor(tenant_id);
  perform yoke_private.check_reader(tenant_id, (yoke_private.find_message(tenant_id, message_id)).conversation_id);
  return query select * from yoke.linked_messages m where m.id = message_id;
end $$;

comment on function yoke.conversation_get_message is
  'One message with its relations. A member must be an active participant of its conversation.';
call yoke_private.allow('member', 'yoke.conversation_get_message');
call yoke_private.pin_plans('yoke.conversation_get_message');

-- reads/conversation_list.sql
create or replace function yoke.conversation_list(
  tenant_id text, actor_id uuid default null, key text default null, before_id uuid default null, max_rows integer default 100
) returns setof yoke.conversations
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
begin
  if v_member <> actor_id then
    raise exception 'a member can list only its own conversations' using errcode = 'YK403';
  end if;
  actor_id := coalesce(actor_id, v_member);
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if key is not null then
    return query select * from (select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id limit 1) c
      where c.id < before_id and (actor_id is null or yoke_private.is_active(tenant_id, c.id, actor_id));
  elsif actor_id is not null then
    return query select c.* from yoke.participants p, lateral (select * from yoke.conversations c where c.id = p.conversation_id limit 1) c
      where p.actor_id = actor_id and p.conversation_id < before_id and p.tenant_id = tenant_id and p.left_at is null and c.join_id is null
      order by p.conversation_id desc limit max_rows;
  else
    return query select * from yoke.conversations c where c.tenant_id = tenant_id and c.join_id is null and c.id < before_id
      order by c.id desc limit max_rows;
  end if;
end $$;

comment on function yoke.conversation_list is
  'A page of forums, newest first: all of them, those that an actor is in, or the one with a key. A member sees only its own.';
call yoke_private.allow('member', 'yoke.conversation_list');
call yoke_private.pin_plans('yoke.conversation_list');

-- reads/conversation_list_branches.sql
create or replace function yoke.conversation_list_branches(
  tenant_id text, conversation_id uuid, after_id uuid default null, max_rows integer default 100
) returns setof yoke.branches
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  return query select * from yoke.branches b where b.conversation_id = conversation_id and b.id > yoke_private.page_after(after_id)
    order by b.id limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.conversation_list_branches is
  'A page of a conversation''s branches, oldest first.';
call yoke_private.allow('member', 'yoke.conversation_list_branches');
call yoke_private.pin_plans('yoke.conversation_list_branches');

-- reads/conversation_reply_progress.sql
create or replace function yoke.conversation_reply_progress(tenant_id text, conversation_id uuid, message_id uuid default null)
returns table (post_id uuid, seq integer, branch_id uuid, turn_ids uuid[], is_pending boolean, has_failed boolean, last_seq integer) rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_copies uuid[];
begin
  last_seq := (yoke_private.check_reader(tenant_id, conversation_id)).last_seq;
  message_id := coalesce(message_id, (
    select m.id from yoke.messages m
    where m.conversation_id = conversation_id and m.seq > last_seq - 1000 and m.type in ('message', 'reply') and m.turn_id is null
      and (v_member is null or yoke_private.actor_of(m.author_participant_id) = v_member)
    order by m.seq desc limit 1
  ));
  select m.id, m.seq, m.branch_id into post_id, seq, branch_id
  from (select * from yoke.messages m where m.id = message_id limit 1) m where m.conversation_id = conversation_id;
  if not found then
    return;
  end if;

  v_copies := yoke_private.message_copies(post_id);
  turn_ids := array(select distinct m.turn_id from yoke.messages m where m.id = any (v_copies) and m.turn_id is not null);
  is_pending := exists (select from yoke_private.live_turns t where t.id = any (turn_ids))
    or exists (
      select from yoke_private.awaiting_input i
      where i.id = any (v_copies) and exists (select from yoke_private.live_turns t where t.monologue_id = i.monologue_id offset 0)
    )
    or exists (
      select from yoke_private.outbox o
      where o.message_id = post_id or (o.stage = 'egress' and o.turn_id = any (turn_ids) and o.message_id is not null)
    );
  has_failed := exists (select from yoke_private.ended_turns t where t.id = any (turn_ids) and t.status = 'failed');
  return next;
end $$;

comment on function yoke.conversation_reply_progress is
  'How far agents are with a post; by default the caller''s latest. Once is_pending is false, their replies are at or before last_seq. No row if there is no such post.';
call yoke_private.allow('member', 'yoke.conversation_reply_progress');
call yoke_private.pin_plans('yoke.conversation_reply_progress');

-- reads/conversation_roster.sql
create or replace function yoke.conversation_roster(
  tenant_id text, conversation_id uuid, include_left boolean default false, actor_id uuid default null,
  after_id uuid default null, max_rows integer default 100
) returns setof yoke.roster
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  after_id := yoke_private.page_after(after_id);
  max_rows := yoke_private.check_page(max_rows);
  if actor_id is null then
    return query select * from yoke.roster p
      where p.conversation_id = conversation_id and p.id > after_id and (include_left or p.left_at is null)
      order by p.id limit max_rows;
  else
    return query select * from (select * from yoke.roster p where p.actor_id = actor_id and p.conversation_id = conversation_id offset 0) p
      where p.id > after_id and (include_left or p.left_at is null)
      order by p.id limit max_rows;
  end if;
end $$;

comment on function yoke.conversation_roster is
  'A page of a conversation''s stints with their actors'' names, oldest first.';
call yoke_private.allow('member', 'yoke.conversation_roster');
call yoke_private.pin_plans('yoke.conversation_roster');

-- reads/conversation_transcript.sql
create or replace function yoke.conversation_transcript(
  tenant_id text, conversation_id uuid, viewer_actor_id uuid default null, branch_id uuid default null,
  after_seq bigint default null, before_seq bigint default null, max_rows integer default 100
) returns setof yoke.linked_messages
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_message record;
  v_ids uuid[];
  v_bytes bigint := 0;
begin
  max_rows := yoke_private.check_page(max_rows);
  perform yoke_private.check_reader(tenant_id, conversation_id, viewer_actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  for v_message in
    select m.id, m.body from yoke_private.timeline_last(conversation_id, branch_id, before_seq, max_rows) m where after_seq is null
    union all
    select m.id, m.body from yoke_private.timeline_first(conversation_id, branch_id, after_seq, before_seq, max_rows) m
    where after_seq is not null
  loop
    v_ids := v_ids || v_message.id;
    v_bytes := v_bytes + octet_length(v_message.body::text);
    exit when v_bytes >= 4 * 1024 * 1024;
  end loop;
  return query select * from yoke.linked_messages m where m.id = any (v_ids) order by m.seq;
end $$;

comment on function yoke.conversation_transcript is
  'Like conversation_list_messages, but with relations, in pages that end early once they hold 4 MiB, and with no need for a viewer.';
call yoke_private.allow('member', 'yoke.conversation_transcript');
call yoke_private.pin_plans('yoke.conversation_transcript');

-- reads/delivery_list.sql
create or replace function yoke.delivery_list(
  tenant_id text, conversation_id uuid default null, before_id uuid default null, max_rows integer default 100
) returns setof yoke.deliveries
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is null then
    v_ids := array(
      select d.id from yoke_private.deliveries d where d.tenant_id = tenant_id and d.status = 'failed' and d.id < before_id
      order by d.id desc limit max_rows
    );
  else
    perform yoke_private.find_conversation(tenant_id, conversation_id);
    v_ids := array(
      select d.id from (select d.id from yoke_private.deliveries d where d.conversation_id = conversation_id offset 0) d
      where d.id < before_id order by d.id desc limit max_rows
    );
  end if;
  return query select * from yoke.deliveries d where d.id = any (v_ids) order by d.id desc;
end $$;

comment on function yoke.delivery_list is 'A page of deliveries, newest first: all of one conversation''s, or else those of a tenant that have failed.';
call yoke_private.allow('app', 'yoke.delivery_list');
call yoke_private.pin_plans('yoke.delivery_list');

-- reads/forum_joins.sql
-- Every join of a forum, which must be the tenant's.
create or replace function yoke_private.forum_joins(p_tenant_id text, p_forum_id uuid) returns uuid[]
language plpgsql stable as $$
begin
  perform yoke_private.find_conversation(p_tenant_id, p_forum_id);
  return array(select j.id from yoke_private.joins j where j.forum_id = p_forum_id);
end $$;

-- reads/page_bounds.sql
-- The ids that a page lies before or after. They are never null, so one plan serves the first page and the rest.
create or replace function yoke_private.page_before(p_id uuid) returns uuid
language sql immutable
return coalesce(p_id, 'ffffffff-ffff-ffff-ffff-ffffffffffff');

create or replace function yoke_private.page_after(p_id uuid) returns uuid
language sql immutable
return coalesce(p_id, '00000000-0000-0000-0000-000000000000');

-- reads/set_aside_list.sql
create or replace function yoke.set_aside_list(tenant_id text, after_id bigint default null, max_rows integer default 100)
returns setof yoke.set_aside
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query select * from (select * from yoke.set_aside s where s.tenant_id = tenant_id offset 0) s
    where s.id > coalesce(after_id, 0) order by s.id limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.set_aside_list is
  'A page of a tenant''s rows of yoke.set_aside, oldest first.';
call yoke_private.allow('app', 'yoke.set_aside_list');
call yoke_private.pin_plans('yoke.set_aside_list');

-- reads/tenant_backlog.sql
create or replace function yoke.tenant_backlog(tenant_id text)
returns table (stage text, pending integer, set_aside integer, oldest_at timestamptz)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select w.stage, count(*)::integer, (count(*) filter (where w.set_aside))::integer, min(w.created_at)
  from yoke_private.pending_work w where w.tenant_id = tenant_backlog.tenant_id
  group by w.stage order by w.stage
$$;

comment on function yoke.tenant_backlog is 'One tenant''s share of yoke.backlog.';
call yoke_private.allow('app', 'yoke.tenant_backlog');

-- reads/tenant_workers.sql
create or replace function yoke.tenant_workers(tenant_id text)
returns table (id uuid, running_turns integer, listening boolean, started_at timestamptz, seen_at timestamptz)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select w.id, (
    select count(*) from yoke_private.live_turns t where t.worker_id = w.id and t.status = 'running' and t.tenant_id = tenant_workers.tenant_id
  )::integer, w.listening, w.started_at, w.seen_at
  from yoke.workers w order by w.started_at
$$;

comment on function yoke.tenant_workers is 'yoke.workers as a tenant may see it: without hosts, and counting only its own turns.';
call yoke_private.allow('app', 'yoke.tenant_workers');

-- reads/tool_list_approvals.sql
create or replace function yoke.tool_list_approvals(
  tenant_id text, conversation_id uuid default null, status text default null, before_id uuid default null, max_rows integer default 100
) returns setof yoke.approvals
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_statuses text[] := yoke_private.check_status(status, '{pending,approved,denied,expired,cancelled}');
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is null then
    v_ids := array(
      select c.id from unnest(v_statuses) s (decision), lateral (
        select c.id from yoke_private.tool_calls c where c.decision = s.decision and c.tenant_id = tenant_id and c.id < before_id
        order by c.id desc limit max_rows
      ) c
      order by c.id desc limit max_rows
    );
  else
    v_ids := array(
      select c.id from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) j (id), unnest(v_statuses) s (decision), lateral (
        select c.id from yoke_private.tool_calls c where c.join_id = j.id and c.decision = s.decision and c.id < before_id
        order by c.id desc limit max_rows
      ) c
      order by c.id desc limit max_rows
    );
  end if;
  return query select a.* from unnest(v_ids) listed (id), lateral (select * from yoke.approvals a where a.id = listed.id limit 1) a
    order by a.id desc;
end $$;

comment on function yoke.tool_list_approvals is
  'A page of a tenant''s or a forum''s approvals, newest first.';
call yoke_private.allow('app', 'yoke.tool_list_approvals');
call yoke_private.pin_plans('yoke.tool_list_approvals');

-- reads/tool_list_calls.sql
create or replace function yoke.tool_list_calls(
  tenant_id text, conversation_id uuid default null, turn_id uuid default null, before_id uuid default null, max_rows integer default 100
) returns setof yoke.tool_calls
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  if num_nonnulls(conversation_id, turn_id) <> 1 then
    raise exception 'name either a conversation or a turn' using errcode = 'YK400';
  end if;
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if turn_id is not null then
    perform yoke_private.find_turn(tenant_id, turn_id);
    v_ids := array(select c.id from yoke_private.tool_calls c where c.turn_id = turn_id);
  else
    v_ids := array(
      select c.id from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) j (id), lateral (
        select c.id from yoke_private.tool_calls c where c.join_id = j.id and c.id < before_id order by c.id desc limit max_rows
      ) c
    );
  end if;
  v_ids := array(select id from unnest(v_ids) id where id < before_id order by id desc limit max_rows);
  return query select * from yoke.tool_calls c where c.id = any (v_ids) order by c.id desc;
end $$;

comment on function yoke.tool_list_calls is
  'A page of the tool calls of a forum or of a turn, newest first.';
call yoke_private.allow('app', 'yoke.tool_list_calls');
call yoke_private.pin_plans('yoke.tool_list_calls');

-- reads/turn_get.sql
create or replace function yoke.turn_get(tenant_id text, turn_id uuid) returns setof yoke.turns rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return next yoke_private.find_turn(tenant_id, turn_id);
end $$;

comment on function yoke.turn_get is
  'One turn.';
call yoke_private.allow('app', 'yoke.turn_get');
call yoke_private.pin_plans('yoke.turn_get');

-- reads/turn_list.sql
create or replace function yoke.turn_list(
  tenant_id text, conversation_id uuid default null, status text default null, before_id uuid default null, max_rows integer default 100
) returns setof yoke.turns
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_statuses text[] := yoke_private.check_status(status, '{queued,running,waiting,done,failed,cancelled}');
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is not null then
    v_ids := array(
      select t.id from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) j (id), lateral (
        select t.id from yoke_private.live_turns t where t.monologue_id = (select own.monologue_id from yoke_private.joins own where own.id = j.id)
        union all (
          select t.id from yoke_private.ended_turns t
          where v_statuses && '{done,failed,cancelled}' and t.join_id = j.id and t.id < before_id and t.status = any (v_statuses)
          order by t.id desc limit max_rows
        )
      ) t
    );
  elsif status in ('failed', 'cancelled') then
    v_ids := array(
      select t.id from yoke_private.ended_turns t where t.tenant_id = tenant_id and t.status = status and t.status <> 'done' and t.id < before_id
      order by t.id desc limit max_rows
    );
  elsif status <> 'done' then
    v_ids := array(
      select t.id from yoke_private.live_turns t where t.tenant_id = tenant_id and t.status = status and not t.only_compacts and t.id < before_id
      order by t.id desc limit max_rows
    );
  else
    -- An index of every turn by tenant would slow each one down.
    raise exception 'name a conversation, or a status other than done' using errcode = 'YK400';
  end if;
  return query select * from (select * from yoke.turns t where t.id = any (v_ids) offset 0) t
    where t.id < before_id and t.status = any (v_statuses) order by t.id desc limit max_rows;
end $$;

comment on function yoke.turn_list is
  'A page of turns, newest first: those of a forum, or a tenant''s with any one status but done.';
call yoke_private.allow('app', 'yoke.turn_list');
call yoke_private.pin_plans('yoke.turn_list');


-- Drafts and live streams
-- drafts/conversation_poll_activity.sql
create or replace function yoke.conversation_poll_activity(watches jsonb)
returns table (item integer, last_seq integer, erasures integer, erased_seqs jsonb, viewers_gone jsonb, turns jsonb, drafts jsonb)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.forums_watch(array(select (w ->> 'conversationId')::uuid from jsonb_array_elements(watches) w));
  -- One statement, so that a draft is gone only once last_seq covers the message that took its place.
  return query
    select (w.position - 1)::integer, c.last_seq, c.erasures,
      case when c.erasures <> w.erasures then (
        select jsonb_agg(m.seq order by m.seq) from yoke.messages m where m.conversation_id = c.id and m.erased_at is not null
      ) end,
      to_jsonb(array(select id from unnest(w.viewer_actor_ids) id where not yoke_private.is_active(w.tenant_id, c.id, id))),
      to_jsonb(live.turns),
      (
        select coalesce(jsonb_object_agg(d.turn_id, d.draft), '{}') from (
          select turn_id, yoke_private.draft_read(w.tenant_id, turn_id::uuid, w.drafts -> turn_id) as draft
          from (select t ->> 'id' from unnest(live.turns) t union select jsonb_object_keys(w.drafts)) ids (turn_id)
          offset 0
        ) d
        where d.draft is not null
      )
    from rows from (jsonb_to_recordset(watches) as (
      "tenantId" text, "conversationId" uuid, "branchId" uuid, "viewerActorIds" uuid[], erasures integer, drafts jsonb
    )) with ordinality w (tenant_id, conversation_id, branch_id, viewer_actor_ids, erasures, drafts, position),
    lateral (select * from yoke.conversations c where c.id = w.conversation_id and c.tenant_id = w.tenant_id limit 1) c,
    lateral (
      select array(
        select jsonb_build_object('id', t.id, 'participantId', j.forum_participant_id, 'status', t.status)
        from yoke_private.joins j, lateral (select * from yoke_private.live_turns t where t.monologue_id = j.monologue_id limit 1) t
        where coalesce(j.branch_id, j.forum_id) = coalesce(w.branch_id, c.id) and j.forum_id = c.id and not t.only_compacts
        order by t.id
      ) as turns
      offset 0
    ) live;
end $$;

comment on function yoke.conversation_poll_activity is
  'What the HTTP server''s streams need, for many timelines at once, and a claim on their drafts. watches is [{tenantId, conversationId, branchId, viewerActorIds, erasures, drafts}], and item counts them from 0. A conversation that is gone gives no row.';
call yoke_private.allow('app', 'yoke.conversation_poll_activity');
call yoke_private.pin_plans('yoke.conversation_poll_activity');

-- drafts/draft_read.sql
-- What viewers may see of a turn's draft: {id, chunks, text}, or null. p_held is the {id, chunks} that the reader
-- already has, and text is what follows that.
create or replace function yoke_private.draft_read(p_tenant_id text, p_turn_id uuid, p_held jsonb) returns jsonb
language plpgsql stable as $$
declare
  v_draft_id uuid := (
    select c.draft_id from yoke_private.draft_chunks c
    where c.turn_id = p_turn_id and c.position = 0 and c.tenant_id = p_tenant_id and exists (
      select from yoke_private.live_turns t
      where t.id = p_turn_id and t.fence = c.fence and t.steps = c.steps and t.worker_id in (select w.id from yoke.workers w)
    )
  );
  v_from integer := case when v_draft_id = (p_held ->> 'id')::uuid then (p_held -> 'chunks')::integer else 0 end;
begin
  -- While a finished step is on its way to the forum, its draft stays up and the next step's waits.
  if v_draft_id is distinct from (p_held ->> 'id')::uuid and exists (
    select from yoke_private.outbox o
    where o.stage = 'egress' and o.turn_id = p_turn_id and o.tenant_id = p_tenant_id and o.message_id is not null
  ) then
    return p_held || '{"text": ""}';
  elsif v_draft_id is null then
    return null;
  end if;
  return (
    select jsonb_build_object('id', v_draft_id, 'chunks', v_from + count(*), 'text', coalesce(string_agg(c.text, '' order by c.position), ''))
    from yoke_private.draft_chunks c where c.turn_id = p_turn_id and c.position >= v_from
  );
end $$;

-- drafts/drafts_prune.sql
-- Deletes the drafts of steps that are over, and the claims of servers that have stopped watching.
create or replace function yoke_private.drafts_prune() returns void
language plpgsql as $$
begin
  delete from yoke_private.draft_chunks c where c.ctid = any (array(
    select old.ctid from yoke_private.draft_chunks old
    where (old.turn_id, old.fence, old.steps) in (
      select d.turn_id, d.fence, d.steps from (select distinct turn_id, fence, steps from yoke_private.draft_chunks) d
      where (select t.fence = d.fence and t.steps = d.steps from yoke_private.live_turns t where t.id = d.turn_id) is not true
    )
    for update of old skip locked
  ));
  delete from yoke_private.watched_forums w where w.ctid = any (array(
    select old.ctid from yoke_private.watched_forums old where old.until < now() for update skip locked
  ));
end $$;

-- drafts/drafts_write.sql
-- Stores the next chunk of each of a worker's drafts, and returns the drafts that someone is watching.
-- Position 0 replaces the turn's earlier draft. A chunk without text only asks whether anyone is watching.
create or replace function yoke_private.drafts_write(p_chunks jsonb) returns uuid[]
language plpgsql set lock_timeout = '1s' as $$
declare
  v_chunks yoke_private.draft_chunks[] := array(
    select c from jsonb_populate_recordset(null::yoke_private.draft_chunks, p_chunks) c
    where (select t.fence = c.fence and t.steps = c.steps from yoke_private.live_turns t where t.id = c.turn_id)
  );
begin
  delete from yoke_private.draft_chunks old where old.turn_id = any (array(select c.turn_id from unnest(v_chunks) c where c.position = 0));
  v_chunks := array(
    select c from unnest(v_chunks) c
    where exists (select from yoke_private.watched_forums w where w.forum_id = c.forum_id and w.until > now() offset 0)
  );
  insert into yoke_private.draft_chunks select * from unnest(v_chunks) c where c.text <> '';
  return array(select c.draft_id from unnest(v_chunks) c);
end $$;

call yoke_private.pin_plans('yoke_private.drafts_write');

-- drafts/forums_watch.sql
-- Keeps each forum claimed as watched for at least 10 more seconds. It never waits, even for another server.
create or replace function yoke_private.forums_watch(p_forum_ids uuid[]) returns void
language plpgsql as $$
declare
  v_lapsing uuid[] := array(
    select distinct id from unnest(p_forum_ids) id
    where not exists (select from yoke_private.watched_forums w where w.forum_id = id and w.until > now() + interval '10 seconds' offset 0)
  );
begin
  if v_lapsing = '{}' then
    return;
  end if;
  delete from yoke_private.watched_forums w where w.ctid = any (array(
    select old.ctid from yoke_private.watched_forums old where old.forum_id = any (v_lapsing) and old.until < now() for update skip locked
  ));
  insert into yoke_private.watched_forums (tenant_id, forum_id, until)
  select c.tenant_id, c.id, clock_timestamp() + interval '20 seconds' from yoke.conversations c
  where c.id = any (v_lapsing) and c.join_id is null
  on conflict do nothing;
end $$;


-- Keys and tokens
-- keys/new_secret.sql
-- gen_random_uuid is the one strong source of randomness that needs no extension. Two give 244 bits.
create or replace function yoke_private.new_secret(p_prefix text) returns text
language sql volatile
return p_prefix || encode(sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())), 'hex');

-- keys/key_authenticate.sql
create or replace function yoke.key_authenticate(hashes bytea[])
returns table (item integer, tenant_id text, key_id uuid, actor_id uuid, expires_at timestamptz)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
  return query
    select (h.position - 1)::integer, c.*
    from unnest(hashes) with ordinality h (hash, position), lateral (
      select k.tenant_id, k.id, null::uuid, null::timestamptz from yoke_private.api_keys k
      where k.secret_hash = h.hash and k.revoked_at is null
      union all
      select t.tenant_id, t.key_id, t.actor_id, t.expires_at from yoke_private.actor_tokens t
      where t.secret_hash = h.hash and t.expires_at > now()
        and (select k.revoked_at is null from yoke_private.api_keys k where k.id = t.key_id)
      limit 1
    ) c;
end $$;

comment on function yoke.key_authenticate is
  'Who holds the keys and tokens with these SHA-256 hashes. item counts them from 0, and one that is not valid now gives no row.';
call yoke_private.allow('app', 'yoke.key_authenticate');
call yoke_private.pin_plans('yoke.key_authenticate');

-- keys/key_create.sql
create or replace function yoke.key_create(tenant_id text, name text default null)
returns table (id uuid, key text) rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  key := yoke_private.new_secret('yoke_key_');
  insert into yoke_private.api_keys as k (tenant_id, name, hint, secret_hash)
  values (
    yoke_private.check_name('tenant_id', tenant_id), case when name is not null then yoke_private.check_name('name', name) end,
    left(key, 15), sha256(convert_to(key, 'utf8'))
  )
  returning k.id into id;
  return next;
end $$;

comment on function yoke.key_create is 'Makes a key that opens the whole tenant over HTTP. It cannot be read again.';
call yoke_private.allow('app', 'yoke.key_create');

-- keys/key_list.sql
create or replace function yoke.key_list(tenant_id text) returns setof yoke.keys
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke.keys k where k.tenant_id = key_list.tenant_id order by k.id
$$;

comment on function yoke.key_list is 'A tenant''s keys, revoked ones too, oldest first.';
call yoke_private.allow('app', 'yoke.key_list');

-- keys/key_mint_token.sql
create or replace function yoke.key_mint_token(tenant_id text, key_id uuid, actor_id uuid, lifetime interval default '1 hour')
returns table (token text, expires_at timestamptz) rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_is_agent boolean := (select a.is_agent from yoke.actors a where a.id = actor_id and a.tenant_id = tenant_id);
begin
  if lifetime is null or lifetime not between interval '1 second' and interval '24 hours' then
    raise exception 'a token''s lifetime must be between 1 second and 24 hours' using errcode = 'YK400';
  end if;
  if not exists (select from yoke_private.api_keys k where k.id = key_id and k.tenant_id = tenant_id and k.revoked_at is null) then
    raise exception 'key % was not found, or is revoked', key_id using errcode = 'YK404';
  end if;
  if v_is_agent is null then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  if v_is_agent then
    raise exception 'actor % is an agent, and a token for it would open its monologues', actor_id using errcode = 'YK400';
  end if;

  -- Each new token clears away more than one that has expired, so they never pile up.
  delete from yoke_private.actor_tokens t where t.secret_hash = any (array(
    select old.secret_hash from yoke_private.actor_tokens old
    where old.key_id = key_id and old.expires_at < now() limit 10 for update skip locked
  ));
  token := yoke_private.new_secret('yoke_token_');
  expires_at := clock_timestamp() + lifetime;
  insert into yoke_private.actor_tokens (secret_hash, tenant_id, key_id, actor_id, expires_at)
  values (sha256(convert_to(token, 'utf8')), tenant_id, key_id, actor_id, expires_at);
  return next;
end $$;

comment on function yoke.key_mint_token is
  'Makes a token with which one actor can do over HTTP what a member can, until it expires or its key is revoked.';
call yoke_private.allow('app', 'yoke.key_mint_token');
call yoke_private.pin_plans('yoke.key_mint_token');

-- keys/key_revoke.sql
create or replace function yoke.key_revoke(tenant_id text, key_id uuid) returns setof yoke.keys rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  update yoke_private.api_keys k set revoked_at = coalesce(k.revoked_at, now()) where k.id = key_id and k.tenant_id = tenant_id;
  if not found then
    raise exception 'key % was not found', key_id using errcode = 'YK404';
  end if;
  delete from yoke_private.actor_tokens t where t.key_id = key_id;
  return query select * from yoke.keys k where k.id = key_id;
end $$;

comment on function yoke.key_revoke is 'Ends a key, with the tokens that it minted and the streams that they hold open.';
call yoke_private.allow('app', 'yoke.key_revoke');


-- Subscriptions, deliveries and bridges
-- subscriptions/fan_out.sql
-- Queues each new event for the subscriptions that want it, in the transaction that wrote it.
create or replace function yoke_private.fan_out() returns trigger
language plpgsql as $$
begin
  if not exists (select from yoke_private.subscriptions) then
    return null;
  end if;
  with wanted as (
    select s.id as subscription_id, s.kind, e.tenant_id, e.conversation_id, e.event
    from (select e.*, row(e.*)::yoke.stream as event, row_number() over () as ordinal from events e) e
    join yoke_private.subscriptions s
      on coalesce(s.only_conversation_id::text, s.only_tenant_id, '') = any (array[e.conversation_id::text, e.tenant_id, ''])
      and (s.types is null or e.type = any (s.types))
      and e.tenant_id = coalesce(s.only_tenant_id, e.tenant_id) and e.conversation_id = coalesce(s.only_conversation_id, e.conversation_id)
    where case
      when s.kind <> 'replies' then
        s.include_monologues or (select c.join_id is null from yoke.conversations c where c.id = e.conversation_id)
      when s.name = (select t.bridge from yoke_private.bridge_threads t where t.conversation_id = e.conversation_id) then (
        select m.branch_id is null and (select a.is_agent from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id))
        from yoke.messages m where m.id = e.id
      )
    end
    order by e.ordinal
  ), unpulled as (
    insert into yoke_private.unpulled_events (subscription_id, tenant_id, conversation_id, event)
    select w.subscription_id, w.tenant_id, w.conversation_id, w.event from wanted w where w.kind = 'pull'
  )
  insert into yoke_private.deliveries (subscription_id, tenant_id, conversation_id, message_id, event)
  select w.subscription_id, w.tenant_id, w.conversation_id,
    case (w.event).type
      when 'conversation.message.posted' then (w.event).id
      when 'conversation.message.erased' then ((w.event).payload ->> 'messageId')::uuid
    end, w.event
  from wanted w where w.kind <> 'pull';
  if found then
    perform yoke_private.wake('delivery');
  end if;
  return null;
end $$;

create or replace trigger fan_out after insert on yoke.stream referencing new table as events
for each statement execute function yoke_private.fan_out();

-- subscriptions/find_subscription.sql
create or replace function yoke_private.find_subscription(p_name text) returns yoke_private.subscriptions
language plpgsql stable as $$
declare
  v_subscription yoke_private.subscriptions;
begin
  select * into v_subscription from yoke_private.subscriptions s where s.name = p_name;
  if not found then
    raise exception 'subscription % was not found', quote_nullable(p_name) using errcode = 'YK404';
  end if;
  return v_subscription;
end $$;

-- subscriptions/subscribe.sql
-- Creates a subscription, or replaces the filters of the one of this name. What is already queued stays.
create or replace function yoke_private.subscribe(
  p_name text, p_kind text, p_types text[], p_tenant_id text, p_conversation_id uuid, p_include_monologues boolean
) returns void
language plpgsql as $$
declare
  v_known constant text[] := array[
    'conversation.message.posted', 'conversation.message.erased', 'conversation.copy.discarded', 'agent.forum.joined',
    'agent.monologue.compacted', 'agent.turn.completed', 'agent.turn.failed', 'agent.turn.cancelled', 'agent.tool.requested',
    'agent.approval.requested'
  ];
begin
  if p_types = '{}' or not p_types <@ v_known then
    raise exception 'types is %; it must be null or list some of %', p_types, array_to_string(v_known, ', ') using errcode = 'YK400';
  end if;
  if p_conversation_id is not null then
    -- Naming a monologue is asking for it.
    p_include_monologues := (yoke_private.find_conversation(
      yoke_private.check_name('tenant_id', p_tenant_id), p_conversation_id
    )).join_id is not null;
  end if;
  insert into yoke_private.subscriptions as s (name, kind, types, only_tenant_id, only_conversation_id, include_monologues)
  values (
    yoke_private.check_name('name', p_name), p_kind, p_types,
    case when p_tenant_id is not null then yoke_private.check_name('tenant_id', p_tenant_id) end,
    p_conversation_id, coalesce(p_include_monologues, false)
  )
  on conflict (name) do update set
    kind = excluded.kind, types = excluded.types, only_tenant_id = excluded.only_tenant_id,
    only_conversation_id = excluded.only_conversation_id, include_monologues = excluded.include_monologues
  where (s.kind = 'pull') = (excluded.kind = 'pull');
  if not found then
    raise exception 'a bridge and a pulled subscription cannot share the name %', quote_literal(p_name) using errcode = 'YK409';
  end if;
end $$;

-- subscriptions/stream_pull.sql
-- Whoever locks a conversation's first row has the conversation: the row stays first for everyone else until that commits.
create or replace function yoke.stream_pull(name text, max_rows integer default 100) returns setof yoke.stream rows 100
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_sort = off as $$
declare
  v_subscription yoke_private.subscriptions := yoke_private.find_subscription(name);
  v_room integer := yoke_private.check_page(max_rows);
  v_firsts cursor for
    select e.conversation_id from yoke_private.unpulled_events e
    where e.subscription_id = v_subscription.id and e.position = (
      select min(lane.position) from yoke_private.unpulled_events lane
      where lane.conversation_id = e.conversation_id and lane.subscription_id = e.subscription_id
    )
    order by e.position for update skip locked;
  v_row tid;
  v_taken tid[] := '{}';
begin
  if v_subscription.kind <> 'pull' then
    raise exception 'subscription % is a bridge''s: see yoke.deliveries', quote_literal(name) using errcode = 'YK400';
  end if;
  for v_first in v_firsts loop
    for v_row in
      select e.ctid from yoke_private.unpulled_events e
      where e.conversation_id = v_first.conversation_id and e.subscription_id = v_subscription.id order by e.position limit v_room
    loop
      -- An event that committed late can be first while another consumer holds those after it.
      perform from yoke_private.unpulled_events e where e.ctid = v_row for update skip locked;
      exit when not found;
      v_taken := v_taken || v_row;
      v_room := v_room - 1;
    end loop;
    exit when v_room = 0;
  end loop;
  return query
    with taken as (
      delete from yoke_private.unpulled_events e where e.ctid = any (v_taken) returning e.*
    )
    select (t.event).* from taken t order by t.position;
end $$;

comment on function yoke.stream_pull is
  'Takes a subscription''s next stream rows, in order within each conversation. Your commit acknowledges them, and a rollback puts them back. Never waits.';
call yoke_private.allow('app', 'yoke.stream_pull');
call yoke_private.pin_plans('yoke.stream_pull');

-- subscriptions/stream_subscribe.sql
create or replace function yoke.stream_subscribe(
  name text, types text[] default null, tenant_id text default null, conversation_id uuid default null,
  include_monologues boolean default false
) returns setof yoke.subscriptions rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.subscribe(name, 'pull', types, tenant_id, conversation_id, include_monologues);
  return query select * from yoke.subscriptions s where s.name = name;
end $$;

comment on function yoke.stream_subscribe is
  'Queues matching stream rows for stream_pull from now on. A null filter matches all. Subscribing again replaces the filters and keeps the queue.';
call yoke_private.allow('app', 'yoke.stream_subscribe');

-- subscriptions/stream_unsubscribe.sql
create or replace function yoke.stream_unsubscribe(name text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_id uuid := (yoke_private.find_subscription(name)).id;
begin
  -- Posts and consumers may still be adding and taking its rows, so those are left to subscriptions_prune.
  delete from yoke_private.subscriptions s where s.id = v_id;
end $$;

comment on function yoke.stream_unsubscribe is 'Ends a subscription, or that of a bridge that is no longer configured, and discards its queue.';
call yoke_private.allow('app', 'yoke.stream_unsubscribe');

-- subscriptions/subscriptions_prune.sql
-- Deletes finished deliveries that are past retention, the queues of ended subscriptions, and early events that
-- nothing followed. True if there may be more.
create or replace function yoke_private.subscriptions_prune() returns boolean
language plpgsql as $$
declare
  v_before timestamptz := now() - (select s.stream_retention from yoke_private.settings s);
  v_deleted integer;
begin
  with recursive queued (id) as (
    select '00000000-0000-0000-0000-000000000000'::uuid
    union all
    select least(
      (select e.subscription_id from yoke_private.unpulled_events e where e.subscription_id > q.id order by 1 limit 1),
      (select d.subscription_id from yoke_private.deliveries d where d.subscription_id > q.id and d.finished_at is null order by 1 limit 1)
    ) from queued q where q.id is not null
  ), ended as (
    select q.id from queued q except select s.id from yoke_private.subscriptions s
  ), unpulled as (
    delete from yoke_private.unpulled_events e where e.ctid = any (array(
      select e.ctid from yoke_private.unpulled_events e where e.subscription_id = any (array(table ended)) limit 2000 for update skip locked
    )) returning 1
  ), unsent as (
    delete from yoke_private.deliveries d where d.id = any (array(
      select d.id from yoke_private.deliveries d
      where d.subscription_id = any (array(table ended)) and d.finished_at is null limit 2000 for update skip locked
    )) returning 1
  ), finished as (
    delete from yoke_private.deliveries d where d.id = any (array(
      select old.id
      from (values ('sent', v_before), ('skipped', v_before), ('failed', v_before - interval '30 days')) kept (status, since), lateral (
        select d.id from yoke_private.deliveries d where d.status = kept.status and d.finished_at < kept.since limit 2000 for update skip locked
      ) old
    )) returning 1
  ), early as (
    delete from yoke_private.early_events e where e.ctid = any (array(
      select e.ctid from yoke_private.early_events e where e.expires_at < now() limit 2000 for update skip locked
    )) returning 1
  )
  select count(*) into v_deleted from (table unpulled union all table unsent union all table finished union all table early) deleted;
  return v_deleted >= 2000;
end $$;

call yoke_private.pin_plans('yoke_private.subscriptions_prune');

-- deliveries/deliveries_claim.sql
-- Gives a worker the due deliveries that are first in their lanes. p_room says how many it can take for each bridge,
-- and p_held which it already has.
-- Sorting is off so that a lane's first row is read from its index, whatever the statistics say.
create or replace function yoke_private.deliveries_claim(p_worker_id uuid, p_room jsonb, p_held uuid[], out claims jsonb, out more boolean)
language plpgsql set enable_sort = off as $$
declare
  v_bridge record;
  v_row yoke_private.deliveries;
  v_first uuid;
  v_claims jsonb[] := '{}';
begin
  more := false;
  update yoke_private.deliveries d set status = 'pending', in_doubt_at = case when d.in_doubt_at is not null then now() end
  where d.id = any (array(
    select d.id from yoke_private.deliveries d
    where d.status = 'sending' and d.id <> all (p_held)
      and (d.worker_id = p_worker_id or d.worker_id not in (select w.id from yoke_private.workers w))
    for update skip locked
  ));

  for v_bridge in
    select s.id, s.name, (p_room ->> s.name)::integer as room from yoke_private.subscriptions s
    where p_room ? s.name and exists (select from yoke_private.workers w where w.id = p_worker_id)
  loop
    for v_row in
      select * from yoke_private.deliveries d
      where d.subscription_id = v_bridge.id and d.status = 'pending' and d.run_at <= now()
      order by d.run_at limit v_bridge.room for update skip locked
    loop
      select d.id into v_first from yoke_private.deliveries d
      where d.subscription_id = v_bridge.id and d.conversation_id = v_row.conversation_id and d.finished_at is null
      order by d.position limit 1;
      if v_first = v_row.id then
        update yoke_private.deliveries d set status = 'sending', worker_id = p_worker_id, attempts = d.attempts + 1, run_at = now()
        where d.id = v_row.id;
        v_claims := v_claims || jsonb_build_object(
          'bridge', v_bridge.name, 'attempt', v_row.attempts + 1, 'failures', v_row.failures, 'piecesSent', v_row.pieces_sent,
          'ageMs', 1000 * date_part('epoch', now() - v_row.queued_at), 'inDoubtMs', 1000 * date_part('epoch', now() - v_row.in_doubt_at),
          'delivery', yoke_private.delivery_content(v_row)
        );
      else
        -- Taken off the due list, or a dead destination's queue would be walked at every poll. The lock makes
        -- sure that the first has yet to finish, and so will wake the next.
        -- (Asking by finished_at would invite a scan of the lanes.)
        perform from yoke_private.deliveries d where d.id = v_first and d.status in ('pending', 'sending') for share skip locked;
        continue when not found;
        update yoke_private.deliveries d set run_at = null where d.id = v_row.id;
        more := true;
      end if;
    end loop;
  end loop;
  claims := to_jsonb(v_claims);
end $$;

call yoke_private.pin_plans('yoke_private.deliveries_claim');

-- deliveries/deliveries_due.sql
-- Slow sends count too, so that a worker looks for any of its own that it does not know it has.
create or replace function yoke_private.deliveries_due() returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from yoke_private.subscriptions s, lateral (
      select from yoke_private.deliveries d where d.subscription_id = s.id and d.status = 'pending' and d.run_at <= now() limit 1
    ) due
  ) or exists (
    select from yoke_private.deliveries d
    where d.status = 'sending' and (d.run_at < now() - interval '5 seconds' or d.worker_id not in (select w.id from yoke_private.workers w))
      and d.subscription_id in (select s.id from yoke_private.subscriptions s)
  );
end $$;

-- deliveries/delivery_begin.sql
-- Records that a piece is about to be sent. False if it must not be: the delivery is no longer this attempt's, or the
-- message has been erased since it was read.
create or replace function yoke_private.delivery_begin(p_id uuid, p_attempt integer, p_was_erased boolean) returns boolean
language plpgsql set lock_timeout = '200ms' as $$
begin
  update yoke_private.deliveries d set in_doubt_at = now()
  where d.id = p_id and d.attempts = p_attempt and d.status = 'sending'
    and (p_was_erased or (select m.erased_at from yoke.messages m where m.id = d.message_id) is null);
  return found;
end $$;

call yoke_private.pin_plans('yoke_private.delivery_begin');

-- deliveries/delivery_content.sql
-- What a bridge is given. It is read for each attempt, so a message that was erased meanwhile has no text.
create or replace function yoke_private.delivery_content(p_delivery yoke_private.deliveries) returns jsonb
language plpgsql stable as $$
begin
  return jsonb_build_object(
    'id', p_delivery.id, 'tenantId', p_delivery.tenant_id, 'conversationId', p_delivery.conversation_id,
    'thread', (select t.external_id from yoke_private.bridge_threads t where t.conversation_id = p_delivery.conversation_id),
    'event', jsonb_build_object(
      'id', (p_delivery.event).id, 'type', (p_delivery.event).type, 'payload', (p_delivery.event).payload,
      'createdAt', to_char((p_delivery.event).created_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
    ),
    'message', (
      select jsonb_build_object(
        'id', m.id, 'seq', m.seq, 'type', m.type, 'branchId', m.branch_id, 'turnId', m.turn_id, 'erased', m.erased_at is not null,
        'parts', (select coalesce(jsonb_agg(part - 'providerData'), '[]') from jsonb_array_elements(m.body -> 'parts') part),
        'author', (
          select jsonb_build_object('id', a.id, 'key', a.key, 'name', a.metadata ->> 'name', 'isAgent', a.is_agent)
          from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id)
        ),
        'relations', array(
          select jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id)
          from yoke.message_relations r where r.message_id = m.id order by r.id
        )
      )
      from yoke.messages m where m.id = p_delivery.message_id
    )
  );
end $$;

-- deliveries/delivery_record.sql
-- Stores how an attempt is going, unless the delivery is no longer that attempt's. Safe to repeat.
-- p_progress has the new `status`, and `piecesSent` with `externalId`, or `error`, or neither; also `inDoubt` and `delayMs`.
create or replace function yoke_private.delivery_record(p_id uuid, p_attempt integer, p_progress jsonb) returns void
language plpgsql set lock_timeout = '200ms' set enable_sort = off as $$
declare
  v_row yoke_private.deliveries;
begin
  update yoke_private.deliveries d set
    status = p.status,
    pieces_sent = coalesce(p."piecesSent", d.pieces_sent),
    failures = case when p."piecesSent" is null then d.failures + (p.error is not null)::integer else 0 end,
    error = case when p."piecesSent" is null then coalesce(left(p.error, 500), d.error) end,
    in_doubt_at = case when p."inDoubt" then now() when p."inDoubt" is null then d.in_doubt_at end,
    run_at = now() + coalesce(p."delayMs", 0) * interval '1 millisecond',
    finished_at = case when p.status not in ('pending', 'sending') then now() end
  from jsonb_to_record(p_progress) p (status text, "piecesSent" integer, error text, "inDoubt" boolean, "delayMs" float8)
  where d.id = p_id and d.attempts = p_attempt and d.status = 'sending'
  returning d.* into v_row;

  if v_row.message_id is not null and p_progress ? 'externalId' then
    insert into yoke_private.bridge_messages (tenant_id, bridge, external_id, message_id, changed_at)
    select v_row.tenant_id, s.name, p_progress ->> 'externalId', v_row.message_id, 0
    from yoke_private.subscriptions s where s.id = v_row.subscription_id
    on conflict do nothing;
  end if;
  if v_row.finished_at is not null then
    update yoke_private.deliveries d set run_at = coalesce(d.run_at, now()) where d.id = (
      select d.id from yoke_private.deliveries d
      where d.subscription_id = v_row.subscription_id and d.conversation_id = v_row.conversation_id and d.finished_at is null
      order by d.position limit 1
    );
  end if;
end $$;

call yoke_private.pin_plans('yoke_private.delivery_record');

-- deliveries/delivery_retry.sql
create or replace function yoke.delivery_retry(tenant_id text, delivery_id uuid) returns setof yoke.deliveries rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_status text;
begin
  select d.status into v_status from yoke_private.deliveries d where d.id = delivery_id and d.tenant_id = tenant_id for update;
  if not found then
    raise exception 'delivery % was not found', delivery_id using errcode = 'YK404';
  elsif v_status = 'failed' then
    update yoke_private.deliveries d
    set status = 'pending', position = default, run_at = now(), queued_at = now(), failures = 0, finished_at = null
    where d.id = delivery_id;
  elsif v_status = 'pending' then
    update yoke_private.deliveries d set run_at = now() where d.id = delivery_id;
  else
    raise exception 'delivery % is %: only a failed or pending one can be retried', delivery_id, v_status using errcode = 'YK409';
  end if;
  perform yoke_private.wake('delivery');
  return query select * from yoke.deliveries d where d.id = delivery_id;
end $$;

comment on function yoke.delivery_retry is
  'Queues a failed delivery again, behind its conversation''s others and from the piece where it stopped. A pending one is tried now instead of at its retry_at.';
call yoke_private.allow('app', 'yoke.delivery_retry');

-- bridges/bridge_hold.sql
-- Keeps an event until what it depends on arrives. One with text is kept no longer than a platform's quick retries last.
create or replace function yoke_private.bridge_hold(p_tenant_id text, p_bridge text, p_event jsonb) returns void
language sql as $$
  insert into yoke_private.early_events (tenant_id, bridge, external_id, thread, event, expires_at) values (
    p_tenant_id, p_bridge, p_event ->> 'id', case when p_event ->> 'kind' = 'message' then p_event ->> 'thread' end, p_event,
    now() + case p_event ->> 'kind' when 'deletion' then interval '2 days' else interval '10 minutes' end
  )
$$;

-- bridges/bridge_lookup.sql
create or replace function yoke.bridge_lookup(
  tenant_id text, bridge text, thread text, id text default null, out conversation_id uuid, out message_id uuid
)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  conversation_id := (
    select t.conversation_id from yoke_private.bridge_threads t where t.external_id = thread and t.bridge = bridge and t.tenant_id = tenant_id
  );
  message_id := (
    select m.message_id from yoke_private.bridge_messages m where m.external_id = id and m.bridge = bridge and m.tenant_id = tenant_id
  );
end $$;

comment on function yoke.bridge_lookup is 'The forum and the message that a chat platform''s thread and message ids stand for; null for one that is unknown.';
call yoke_private.allow('app', 'yoke.bridge_lookup');

-- bridges/bridge_receive.sql
create or replace function yoke.bridge_receive(tenant_id text, bridge text, event jsonb) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_kind text := yoke_private.check_object('event', event) ->> 'kind';
  v_scope text := jsonb_build_array(yoke_private.check_name('tenant_id', tenant_id), yoke_private.check_name('bridge', bridge));
  v_fields text[] := case v_kind
    when 'message' then '{id,thread,user}' when 'reaction' then '{id,user,name}' when 'edit' then '{id}' when 'deletion' then '{id}'
  end;
  v_waiting jsonb;
begin
  -- Checked in full now: an event that is held must not fail the one that releases it.
  if v_fields is null then
    raise exception 'event.kind must be message, edit, deletion or reaction' using errcode = 'YK400';
  end if;
  perform yoke_private.name_field('event', event, field) from unnest(v_fields) field;
  perform yoke_private.check_type('event.at', event -> 'at', 'number');
  if v_kind in ('message', 'edit') then
    perform yoke_private.normalise_body(jsonb_build_object('parts', event -> 'parts'));
  end if;

  -- There may be no row to lock yet, and an event must not be held just as the one that it waits for goes by.
  if v_kind = 'message' then
    perform pg_advisory_xact_lock(hashtextextended(v_scope || (event ->> 'thread'), 1));
  end if;
  perform pg_advisory_xact_lock(hashtextextended(v_scope || (event ->> 'id'), 2));

  if v_kind <> 'message' then
    perform yoke_private.bridge_take_change(tenant_id, bridge, event);
    return;
  end if;
  foreach v_waiting in array yoke_private.bridge_take_message(tenant_id, bridge, event) loop
    perform yoke.bridge_receive(tenant_id, bridge, v_waiting);
  end loop;
end $$;

comment on function yoke.bridge_receive is
  'Takes a chat platform''s message, edit, deletion or reaction into the forum of its thread. Events may repeat, and may come out of order.';
call yoke_private.allow('app', 'yoke.bridge_receive');

-- bridges/bridge_speaker.sql
-- The stint of a platform's user in a forum. The actor and the stint are made when first needed.
create or replace function yoke_private.bridge_speaker(p_tenant_id text, p_bridge text, p_forum_id uuid, p_event jsonb) returns uuid
language plpgsql as $$
declare
  v_user text := yoke_private.check_name('event.user', p_event ->> 'user');
  v_named jsonb := jsonb_strip_nulls(jsonb_build_object('name', p_event ->> 'userName'));
  v_actor_id uuid := yoke_private.new_id();
begin
  insert into yoke_private.bridge_users values (p_tenant_id, p_bridge, v_user, v_actor_id) on conflict do nothing;
  if found then
    insert into yoke.actors (id, tenant_id, metadata)
    values (v_actor_id, p_tenant_id, jsonb_build_object('bridge', p_bridge, 'user', v_user) || v_named);
  else
    select u.actor_id into v_actor_id from yoke_private.bridge_users u
    where u.external_id = v_user and u.bridge = p_bridge and u.tenant_id = p_tenant_id;
    update yoke.actors a set metadata = a.metadata || v_named where a.id = v_actor_id and not a.metadata @> v_named;
  end if;
  return (yoke.conversation_add_participant(p_tenant_id, p_forum_id, v_actor_id)).id;
end $$;

-- bridges/bridge_take_change.sql
-- Applies an edit, a deletion or a reaction to the message that it names.
create or replace function yoke_private.bridge_take_change(p_tenant_id text, p_bridge text, p_event jsonb) returns void
language plpgsql as $$
declare
  v_kind text := p_event ->> 'kind';
  v_target yoke.messages;
  v_actor_id uuid;
begin
  select * into v_target from yoke.messages m where m.id = (yoke.bridge_lookup(p_tenant_id, p_bridge, null, p_event ->> 'id')).message_id;
  if not found then
    if v_kind = 'deletion' then
      delete from yoke_private.early_events e where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id;
    end if;
    if v_kind = 'deletion' or not exists (
      select from yoke_private.early_events e
      where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id and e.event ->> 'kind' = 'deletion'
    ) then
      perform yoke_private.bridge_hold(p_tenant_id, p_bridge, p_event);
    end if;
    return;
  elsif v_kind = 'deletion' then
    perform yoke_private.erase(p_tenant_id, array[v_target.id]);
    return;
  end if;

  perform yoke_private.lock_conversation(p_tenant_id, v_target.conversation_id);
  -- A message's text has one clock, and each user's reaction of each name has its own.
  insert into yoke_private.bridge_messages as b (tenant_id, bridge, external_id, message_id, changed_at)
  select p_tenant_id, p_bridge,
    case v_kind when 'edit' then p_event ->> 'id' else jsonb_build_array(p_event -> 'id', p_event -> 'user', p_event -> 'name')::text end,
    m.id, (p_event ->> 'at')::numeric
  from yoke.messages m where m.id = v_target.id and m.erased_at is null
  on conflict (external_id, bridge, tenant_id) do update set changed_at = excluded.changed_at where b.changed_at < excluded.changed_at;
  if not found then
    return;
  end if;
  v_actor_id := yoke_private.actor_of(v_target.author_participant_id);
  perform yoke.conversation_post_message(
    p_tenant_id, v_target.conversation_id,
    case v_kind
      when 'edit' then (select p.id from yoke.conversation_add_participant(p_tenant_id, v_target.conversation_id, v_actor_id) p)
      else yoke_private.bridge_speaker(p_tenant_id, p_bridge, v_target.conversation_id, p_event)
    end,
    case v_kind
      when 'edit' then jsonb_build_object('parts', p_event -> 'parts')
      else yoke_private.text_body(format(case when p_event -> 'removed' = 'true' then '(removed %s)' else '%s' end, p_event ->> 'name'))
    end,
    v_kind, jsonb_build_array(jsonb_build_object('relationType', v_kind, 'targetMessageId', v_target.id))
  );
end $$;

-- bridges/bridge_take_message.sql
-- Posts a platform's message to its thread's forum, opening that if it names an agent. Returns the events that waited for it.
create or replace function yoke_private.bridge_take_message(p_tenant_id text, p_bridge text, p_event jsonb) returns jsonb[]
language plpgsql as $$
declare
  v_thread text := p_event ->> 'thread';
  v_known record := yoke.bridge_lookup(p_tenant_id, p_bridge, v_thread, p_event ->> 'id');
  v_forum_id uuid := v_known.conversation_id;
  v_waiting jsonb[];
begin
  if v_known.message_id is not null or exists (
    select from yoke_private.early_events e
    where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id and e.event ->> 'kind' = 'deletion'
  ) then
    perform yoke_private.blobs_release(array(
      select b.id from yoke.blobs b where b.tenant_id = p_tenant_id
        and b.id = any (array(select yoke_private.to_uuid(part ->> 'blobId') from jsonb_array_elements(p_event -> 'parts') part))
    ));
    return '{}';
  elsif v_forum_id is null and p_event ->> 'agent' is null then
    perform yoke_private.bridge_hold(p_tenant_id, p_bridge, p_event);
    return '{}';
  elsif v_forum_id is null then
    v_forum_id := (yoke.conversation_create(p_tenant_id, jsonb_build_object('bridge', p_bridge, 'thread', v_thread))).id;
    insert into yoke_private.bridge_threads values (p_tenant_id, p_bridge, v_thread, v_forum_id);
    perform yoke.bridge_receive(p_tenant_id, p_bridge, earlier || jsonb_build_object('kind', 'message', 'thread', v_thread))
    from jsonb_array_elements(yoke_private.check_type('event.history', coalesce(p_event -> 'history', '[]'), 'array')) earlier;
    perform yoke.conversation_add_participant(
      p_tenant_id, v_forum_id, (yoke.agent_create(p_tenant_id, p_event ->> 'agent')).id, '{"respond": "always"}'
    );
  end if;

  insert into yoke_private.bridge_messages (tenant_id, bridge, external_id, message_id, changed_at)
  select p_tenant_id, p_bridge, p_event ->> 'id', m.id, (p_event ->> 'at')::numeric
  from yoke.conversation_post_message(
    p_tenant_id, v_forum_id, yoke_private.bridge_speaker(p_tenant_id, p_bridge, v_forum_id, p_event), jsonb_build_object('parts', p_event -> 'parts')
  ) m;

  with released as (
    delete from yoke_private.early_events e
    where e.bridge = p_bridge and e.tenant_id = p_tenant_id and e.id = any (array(
      select e.id from yoke_private.early_events e where e.external_id = p_event ->> 'id'
      union all
      select e.id from yoke_private.early_events e where e.thread = v_thread and v_known.conversation_id is null
    ))
    returning e.event, (e.event ->> 'at')::numeric as at
  )
  -- What was said before the agent was called was not said to it.
  select array_agg(r.event order by r.at) into v_waiting from released r where r.at > (p_event ->> 'at')::numeric;
  return coalesce(v_waiting, '{}');
end $$;


-- Timers
-- schedules/agent_list_schedules.sql
create or replace function yoke.agent_list_schedules(
  tenant_id text, conversation_id uuid, after_id uuid default null, max_rows integer default 100
) returns setof yoke.schedules
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.find_conversation(tenant_id, conversation_id);
  return query select * from yoke.schedules s where s.conversation_id = conversation_id and (after_id is null or s.id > after_id)
    order by s.id limit yoke_private.check_page(coalesce(max_rows, 100));
end $$;

comment on function yoke.agent_list_schedules is 'A page of a forum''s timers, oldest first.';
call yoke_private.allow('app', 'yoke.agent_list_schedules');

-- schedules/agent_schedule.sql
create or replace function yoke.agent_schedule(
  tenant_id text, conversation_id uuid, actor_id uuid, prompt text,
  run_at timestamptz default null, cron text default null, time_zone text default 'UTC', branch_id uuid default null
) returns setof yoke.schedules rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_id uuid := yoke_private.new_id();
  v_stint yoke.participants;
begin
  time_zone := yoke_private.check_time_zone(coalesce(time_zone, 'UTC'));
  perform yoke_private.lock_conversation(tenant_id, conversation_id);
  v_stint := yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
    perform yoke_private.join_branch(conversation_id, branch_id);
  end if;
  perform yoke_private.schedule_add(v_id, j, prompt, run_at, cron, time_zone) from yoke_private.joins j
  where coalesce(j.branch_id, j.forum_id) = coalesce(branch_id, conversation_id) and j.forum_participant_id = v_stint.id;
  return query select * from yoke.schedules s where s.id = v_id;
end $$;

comment on function yoke.agent_schedule is
  'Sets a timer that gives the agent this prompt, once at run_at or on a five-field cron schedule in time_zone. Each firing starts one turn.';
call yoke_private.allow('app', 'yoke.agent_schedule');
call yoke_private.pin_plans('yoke.agent_schedule');

-- schedules/agent_unschedule.sql
create or replace function yoke.agent_unschedule(tenant_id text, schedule_id uuid) returns setof yoke.schedules rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query
    with removed as (
      delete from yoke_private.schedules s where s.id = schedule_id and s.tenant_id = tenant_id returning s.id
    )
    select v.* from yoke.schedules v where v.id = schedule_id and exists (select from removed);
  if not found then
    raise exception 'schedule % was not found: it may have fired or been removed', schedule_id using errcode = 'YK404';
  end if;
end $$;

comment on function yoke.agent_unschedule is 'Removes a timer of yoke.schedules, and returns it. A firing that has happened keeps its turn.';
call yoke_private.allow('app', 'yoke.agent_unschedule');

-- schedules/cron_field.sql
-- The values that one field of a cron expression allows.
create or replace function yoke_private.cron_field(p_label text, p_text text, p_first integer, p_last integer, p_names text[] default null)
returns integer[]
language plpgsql immutable as $$
declare
  v_item text;
  v_parts text[];
  v_from integer;
  v_to integer;
  v_step integer;
  v_refusal text;
  v_values integer[];
begin
  foreach v_item in array string_to_array(p_text, ',') loop
    v_parts := regexp_match(regexp_replace(v_item, '^\*(?=/|$)', p_first || '-' || p_last), '^(\w+)(?:-(\w+))?(?:/([0-9]{1,4}))?$');
    v_from := yoke_private.cron_value(v_parts[1], p_first, p_last, p_names);
    v_to := case
      when v_parts[2] is not null then yoke_private.cron_value(v_parts[2], p_first, p_last, p_names)
      when v_parts[3] is not null then p_last
      else v_from
    end;
    -- Sunday is both 0 and 7, which makes sat-sun a range.
    if p_names[1] = 'sunday' and v_from > 0 and v_to = 0 then
      v_to := 7;
    end if;
    v_step := coalesce(v_parts[3]::integer, 1);
    v_refusal := case
      when v_from is null or v_to is null then format('must be *, a value from %s to %s, or a range, with an optional /step', p_first, p_last)
      when v_from > v_to then 'is a range that runs backwards: write it as two'
      when v_step not between 1 and p_last + 1 then format('must have a step from 1 to %s', p_last + 1)
    end;
    if v_refusal is not null then
      raise exception 'cron: the % "%" %', p_label, v_item, v_refusal using errcode = 'YK400';
    end if;
    v_values := v_values || array(select generate_series(v_from, v_to, v_step));
  end loop;
  return array(select distinct unnest(v_values) order by 1);
end $$;

-- schedules/cron_next.sql
-- The first firing after an instant, or null if there is none. A time that the clocks skip fires as much later as
-- they jumped, and one that they repeat fires the first time. A schedule for every hour just follows the clock.
create or replace function yoke_private.cron_next(p_cron text, p_time_zone text, p_after timestamptz) returns timestamptz
language plpgsql stable as $$
declare
  v_cron record := yoke_private.cron_parse(p_cron);
  v_hourly boolean := cardinality(v_cron.hours) = 24;
  v_after timestamp := p_after at time zone 'UTC';
begin
  return (
    select min(firing.utc) at time zone 'UTC'
    from (
      -- Yesterday's skipped time can fall today. The longest wait is 40 years, for 29 February on a given weekday.
      select day::timestamp from (select (p_after at time zone p_time_zone)::date + generate_series(-1, 41 * 366)) calendar (day)
      where date_part('month', day) = any (v_cron.months)
        and (date_part('day', day) = any (v_cron.days))::integer + (date_part('dow', day) = any (v_cron.weekdays))::integer
          >= case when v_cron.either_day then 1 else 2 end
      limit 3
    ) d,
    lateral (
      select yoke_private.zone_offset(p_time_zone, d.day - interval '1 day'), yoke_private.zone_offset(p_time_zone, d.day + interval '2 days')
      offset 0
    ) zone (earlier, later),
    -- Clocks move by two hours at most, so the firing is in one of the first four hours that may not be over.
    lateral (
      select h from unnest(v_cron.hours) h where d.day + make_interval(hours => h + 1) - least(zone.earlier, zone.later) > v_after limit 4
    ) hours,
    lateral (select d.day + make_interval(hours => h, mins => m) from unnest(v_cron.minutes) m) clock (shows),
    lateral (
      select yoke_private.zone_offset(p_time_zone, clock.shows - zone.earlier) = zone.earlier,
        yoke_private.zone_offset(p_time_zone, clock.shows - zone.later) = zone.later
    ) occurs (earlier, later),
    lateral (
      select clock.shows - zone.earlier where occurs.earlier or not (occurs.later or v_hourly)
      union all
      select clock.shows - zone.later where occurs.later and (v_hourly or not occurs.earlier)
    ) firing (utc)
    where firing.utc > v_after
  );
end $$;

-- schedules/cron_parse.sql
create or replace function yoke_private.cron_parse(
  p_cron text, out minutes integer[], out hours integer[], out days integer[], out months integer[], out weekdays integer[],
  out either_day boolean
)
language plpgsql immutable as $$
declare
  v_text text := btrim(regexp_replace(lower(yoke_private.check_name('cron', p_cron) collate "C"), '[\s\u00a0]+', ' ', 'g'));
  v_fields text[] := string_to_array(coalesce(
    '{"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *"}'::jsonb ->> v_text,
    v_text
  ), ' ');
begin
  if cardinality(v_fields) <> 5 then
    raise exception 'cron must have 5 fields (minute, hour, day of month, month, day of week), but "%" has %', p_cron, cardinality(v_fields)
      using errcode = 'YK400';
  end if;
  minutes := yoke_private.cron_field('minute', v_fields[1], 0, 59);
  hours := yoke_private.cron_field('hour', v_fields[2], 0, 23);
  days := yoke_private.cron_field('day of month', v_fields[3], 1, 31);
  months := yoke_private.cron_field(
    'month', v_fields[4], 1, 12, '{january,february,march,april,may,june,july,august,september,october,november,december}'
  );
  weekdays := array_replace(
    yoke_private.cron_field('day of week', v_fields[5], 0, 7, '{sunday,monday,tuesday,wednesday,thursday,friday,saturday}'), 7, 0
  );
  -- As in Vixie cron: when both day fields are restricted, a day need match only one of them.
  either_day := not (v_fields[3] ^@ '*' or v_fields[5] ^@ '*');
end $$;

-- schedules/cron_value.sql
-- A number, or a name in full or by its first three letters. Null if it is neither, or is out of range.
create or replace function yoke_private.cron_value(p_text text, p_first integer, p_last integer, p_names text[]) returns integer
language sql immutable as $$
  select value from (
    select substring(p_text from '^[0-9]{1,4}$')::integer
    union all
    select p_first + position::integer - 1 from unnest(p_names) with ordinality n (name, position) where p_text in (name, left(name, 3))
  ) v (value)
  where value between p_first and p_last
$$;

-- schedules/follow_up_add.sql
-- The timer that a call of schedule_follow_up asks for, made once however often the call runs. Returns its time.
-- The daily limit stops an agent whose every follow-up schedules another.
create or replace function yoke_private.follow_up_add(p_call_id uuid, p_prompt text, p_run_at timestamptz, p_delay interval)
returns timestamptz
language plpgsql as $$
declare
  v_join_id uuid := (select c.join_id from yoke_private.tool_calls c where c.id = p_call_id);
  v_join yoke_private.joins;
  v_run_at timestamptz;
  v_refusal text;
begin
  perform yoke_private.lock_conversation(j.tenant_id, j.forum_id) from yoke_private.joins j where j.id = v_join_id;
  select f.run_at into v_run_at from yoke_private.follow_ups f where f.call_id = p_call_id;
  if found then
    return v_run_at;
  end if;

  select * into v_join from yoke_private.joins j where j.id = v_join_id;
  v_run_at := coalesce(p_run_at, now() + p_delay);
  v_refusal := case
    when not exists (select from yoke_private.tool_calls c where c.id = p_call_id and c.status = 'running') then 'The call has ended.'
    when v_run_at < now() - interval '1 minute'
      then to_char(now() at time zone 'UTC', '"That time has passed: it is now" YYYY-MM-DD"T"HH24:MI:SS"Z."')
    when (select count(*) from yoke_private.schedules s join yoke_private.follow_ups f on f.call_id = s.id where s.join_id = v_join_id) >= 25
      then 'You have 25 follow-ups waiting in this conversation, which is the limit.'
    when (select count(*) from yoke_private.follow_ups f where f.join_id = v_join_id and f.created_at > now() - interval '24 hours') >= 50
      then 'You have scheduled 50 follow-ups in this conversation in 24 hours, which is the limit.'
  end;
  if v_refusal is not null then
    raise exception 'Nothing was scheduled. %', v_refusal using errcode = 'YK409';
  end if;
  perform yoke_private.schedule_add(p_call_id, v_join, p_prompt, v_run_at, null, 'UTC');
  insert into yoke_private.follow_ups (call_id, tenant_id, join_id, run_at) values (p_call_id, v_join.tenant_id, v_join_id, v_run_at);
  return v_run_at;
end $$;

call yoke_private.pin_plans('yoke_private.follow_up_add');

-- schedules/schedule_add.sql
-- Checks and stores a timer. The join's forum is locked, so the agent cannot pause or leave meanwhile.
create or replace function yoke_private.schedule_add(
  p_id uuid, p_join yoke_private.joins, p_prompt text, p_run_at timestamptz, p_cron text, p_time_zone text
) returns void
language plpgsql as $$
declare
  v_next timestamptz := coalesce(p_run_at, case when p_cron is not null then yoke_private.cron_next(p_cron, p_time_zone, clock_timestamp()) end);
  v_refusal text := case
    when yoke_private.portable_parts(yoke_private.text_body(p_prompt), false) is null then 'prompt must not be blank'
    when num_nonnulls(p_run_at, p_cron) <> 1 then 'give either run_at or cron'
    when v_next is null then format('cron "%s" would never fire: none of its months has such a day', p_cron)
    when v_next not between '1970-01-01Z' and '9999-12-31Z' then 'run_at must be between the years 1970 and 9999'
  end;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  elsif octet_length(p_prompt) > 65536 then
    raise exception 'prompt is % bytes long; the limit is 65536', octet_length(p_prompt) using errcode = 'YK413';
  end if;
  insert into yoke_private.schedules (id, tenant_id, join_id, prompt, cron, time_zone, next_run_at, paused)
  values (p_id, p_join.tenant_id, p_join.id, p_prompt, p_cron, p_time_zone, v_next, p_join.state = 'paused');
end $$;

-- schedules/schedule_advance.sql
-- Moves a timer past a firing. Counting from now folds the firings that were missed into this one.
create or replace function yoke_private.schedule_advance(p_schedule yoke_private.schedules) returns void
language plpgsql as $$
declare
  v_next timestamptz := p_schedule.next_run_at;
  v_error text;
begin
  if p_schedule.cron is null then
    delete from yoke_private.schedules s where s.id = p_schedule.id;
    return;
  end if;
  begin
    v_next := yoke_private.cron_next(p_schedule.cron, p_schedule.time_zone, clock_timestamp());
  exception when invalid_parameter_value then
    -- An upgrade can take a zone's name away, and that must not stop the other timers.
    v_error := sqlerrm;
  end;
  update yoke_private.schedules s set next_run_at = v_next, last_run_at = now(), error = v_error where s.id = p_schedule.id;
end $$;

-- schedules/schedules_fire.sql
-- Fires a batch of due timers, at most one in each monologue. True if it fired any, since there may then be more.
create or replace function yoke_private.schedules_fire() returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due record;
  v_schedule yoke_private.schedules;
  v_drafts yoke_private.draft[];
begin
  for v_due in
    select distinct on (d.monologue_id) d.id, d.monologue_id from (
      select d.* from (select * from yoke_private.due_schedules d order by d.next_run_at offset 0) d,
        lateral (select from yoke.conversations c where c.id = d.monologue_id for no key update skip locked) c
      limit 100
    ) d
    order by d.monologue_id, d.next_run_at, d.id
  loop
    -- Checked again, now that the monologue is locked.
    select * into v_schedule from yoke_private.schedules s
    where s.id = (select d.id from yoke_private.due_schedules d where d.id = v_due.id and d.monologue_id = v_due.monologue_id)
    for update skip locked;
    continue when not found;
    perform yoke_private.schedule_advance(v_schedule);
    v_drafts := v_drafts || yoke_private.draft(
      v_schedule.tenant_id, v_due.monologue_id, yoke_private.text_body(v_schedule.prompt) || '{"meta": {"followUp": true}}',
      p_in_monologue => true, p_gate => 'answer', p_trace => jsonb_build_object('note', 'timer', 'scheduleId', v_schedule.id)
    );
  end loop;
  perform yoke_private.append(v_drafts);
  return v_drafts is not null;
end $$;

call yoke_private.pin_plans('yoke_private.schedules_fire');

-- schedules/zone_offset.sql
-- How far a zone's clocks are ahead at a moment given in UTC.
create or replace function yoke_private.zone_offset(p_time_zone text, p_utc timestamp) returns interval
language sql immutable
return (p_utc at time zone 'UTC' at time zone p_time_zone) - p_utc;


-- Search
-- search/search_plain.sql
-- A text as lower-case words between spaces. PostgreSQL's own parser costs every post several times as much,
-- hides the words inside tags, paths and addresses, and overflows on a long text.
create or replace function yoke_private.search_plain(p_text text) returns text
language plpgsql immutable as $$
begin
  if octet_length(p_text) > length(p_text) then
    -- Spaces, punctuation, symbols and emoji, by number so that no locale has a say.
    p_text := regexp_replace(
      p_text, '[\u0080-\u00bf\u060c\u061f\u0964\u2000-\u2bff\u3000-\u303f\ufe00-\ufe0f\ufeff-\uff0f\uff1a-\uff20\U0001f000-\U0001faff]+', ' ', 'g'
    );
    -- Chinese and Japanese have no spaces, so each character is a word, and a longer word is found as a phrase.
    p_text := regexp_replace(p_text, '[\u3040-\u30ff\u3400-\u9fff]', ' \& ', 'g');
  end if;
  return regexp_replace(lower(p_text), '[\u0001-\u001f!-/:-@[-`{-\u007f]+', ' ', 'g');
end $$;

-- search/search_text.sql
-- What can be found in a message: its text and its captions.
create or replace function yoke_private.search_text(p_body jsonb) returns text
language plpgsql immutable as $$
begin
  if p_body #> '{parts,1}' is null and p_body #>> '{parts,0,type}' = 'text' then
    return p_body #>> '{parts,0,text}';
  end if;
  return (
    select coalesce(string_agg(case part ->> 'type' when 'text' then part ->> 'text' else part ->> 'caption' end, E'\n'), '')
    from jsonb_array_elements(p_body -> 'parts') part
  );
end $$;

-- search/search_words.sql
-- What the index holds for a message: its words, without positions.
create or replace function yoke_private.search_words(p_body jsonb) returns tsvector
language plpgsql immutable cost 1000 as $$
declare
  v_text text := yoke_private.search_plain(yoke_private.search_text(p_body));
begin
  if octet_length(v_text) < 2047 then
    return array_to_tsvector(array_remove(string_to_array(v_text, ' '), ''));
  end if;
  -- A tsvector takes words under 2047 bytes, and 1 MiB of them. That is room for any body, unless lower case has
  -- lengthened it, as it does a few letters: then the longest words are left out.
  return array_to_tsvector(array(
    select sized.word from (
      select d.word, sum(octet_length(d.word)) over (order by octet_length(d.word) rows unbounded preceding) as total
      from (select distinct word collate "C" from string_to_table(v_text, ' ') word where octet_length(word) between 1 and 2046) d
    ) sized
    where sized.total < 1048576
  ));
end $$;

-- tables/search.sql
-- With the conversation and the tenant in the index, a search reads only the matches in its own scope.
-- New entries wait in a list that every search reads, and that a post empties when it is full, so the list is short.
create index messages_search on yoke.messages using gin (yoke_private.search_words(body), (array[conversation_id]), (array[tenant_id]))
  with (gin_pending_list_limit = 512) where not in_monologue;

-- search/search_forms.sql
-- A word and its English inflections, so that "refund" finds "refunded". Done to the query, it costs posts nothing.
create or replace function yoke_private.search_forms(p_word text) returns text[]
language sql stable as $$
  select array(
    select p_word
    union
    select form
    from unnest(ts_lexize('pg_catalog.english_stem', p_word)) stem,
      unnest(array[p_word, stem, left(stem, -1), stem || right(stem, 1)]) base,
      unnest('{"",s,e,es,ed,ing,y,ying}'::text[]) ending,
      lateral (select base || ending) f (form)
    where p_word ~ '^[a-z]+$' and ts_lexize('pg_catalog.english_stem', form) = array[stem]
  )
$$;

-- search/search_term.sql
-- A word or phrase of a query. A message matches when it meets every term of one alternative.
create type yoke_private.search_term as (alternative integer, negated boolean, forms text[]);

-- search/search_terms.sql
-- Reads web search syntax: words, "a phrase", -without and `or`. Words that signs join, as in an address, are a phrase.
create or replace function yoke_private.search_terms(p_query text) returns yoke_private.search_term[]
language plpgsql stable as $$
declare
  v_token text;
  v_words text;
  v_alternative integer := 1;
  v_terms yoke_private.search_term[];
begin
  if p_query is null or p_query !~ '\S' then
    raise exception 'query must not be blank' using errcode = 'YK400';
  elsif length(p_query) > 500 then
    raise exception 'query is % characters long; the limit is 500', length(p_query) using errcode = 'YK413';
  end if;
  for v_token in
    select (regexp_matches(regexp_replace(p_query, '[\u201c-\u201e]', '"', 'g'), '-?"[^"]*"?|[^\s\u00a0\u3000"]+', 'g'))[1]
  loop
    v_words := btrim(regexp_replace(yoke_private.search_plain(v_token), ' +', ' ', 'g'));
    if v_token ~* '^or$' then
      v_alternative := v_alternative + 1;
    elsif v_words <> '' then
      v_terms := v_terms || (
        v_alternative, v_token ~ '^-[^-]', case when v_token like '%"%' then array[v_words] else yoke_private.search_forms(v_words) end
      )::yoke_private.search_term;
    end if;
  end loop;
  return v_terms;
end $$;

-- search/search_tsquery.sql
-- A query as the index can answer it. It has no positions, so a phrase asks only for its words,
-- and a negated phrase asks for nothing: no word is an underscore.
create or replace function yoke_private.search_tsquery(p_terms yoke_private.search_term[]) returns tsquery
language sql stable as $$
  select string_agg(a.terms, ' | ')::tsquery from (
    select string_agg(case when t.negated then '!' else '' end || case
      when t.negated and t.forms[1] like '% %' then '_'
      else (select '(' || string_agg(replace(quote_literal(form), ' ', ''' & '''), ' | ') || ')' from unnest(t.forms) form)
    end, ' & ')
    from unnest(p_terms) t group by t.alternative
  ) a (terms)
$$;

-- search/search_matches.sql
-- Whether a message matches a query, judged from its text.
create or replace function yoke_private.search_matches(p_body jsonb, p_terms yoke_private.search_term[]) returns boolean
language plpgsql immutable as $$
declare
  v_text text := regexp_replace(' ' || yoke_private.search_plain(yoke_private.search_text(p_body)) || ' ', '  +', ' ', 'g');
begin
  return exists (
    select from unnest(p_terms) t group by t.alternative
    having bool_and(t.negated <> exists (select from unnest(t.forms) form where strpos(v_text, ' ' || form || ' ') > 0))
  );
end $$;

-- search/search_index.sql
-- The forum messages that have a query's words, in these conversations or else in the tenant.
create or replace function yoke_private.search_index(p_tenant_id text, p_conversation_ids uuid[], p_query tsquery)
returns table (id uuid, conversation_id uuid, branch_id uuid, seq integer)
language plpgsql stable
-- A bitmap that outgrows work_mem forgets rows, and every message on their pages is parsed again.
set enable_bitmapscan = on set enable_seqscan = off set enable_indexscan = off set work_mem = '32MB' as $$
begin
  if p_conversation_ids is null then
    return query select m.id, m.conversation_id, m.branch_id, m.seq from yoke.messages m
      where not m.in_monologue and yoke_private.search_words(m.body) @@ p_query and array[m.tenant_id] && array[p_tenant_id];
  else
    return query select m.id, m.conversation_id, m.branch_id, m.seq from yoke.messages m
      where not m.in_monologue and yoke_private.search_words(m.body) @@ p_query and array[m.conversation_id] && p_conversation_ids;
  end if;
end $$;

-- search/search_candidates.sql
-- The messages that a viewer's search has to consider: those of one timeline, or else of all the viewer's forums.
create or replace function yoke_private.search_candidates(
  p_tenant_id text, p_viewer_id uuid, p_query tsquery, p_conversation yoke.conversations, p_branch_id uuid
) returns table (id uuid, conversation_id uuid)
language plpgsql stable as $$
declare
  v_ids uuid[];
begin
  if p_conversation.join_id is not null then
    return query select m.id, m.conversation_id from yoke.messages m where m.conversation_id = p_conversation.id;
  elsif p_conversation.id is not null then
    return query select m.id, m.conversation_id
      from yoke_private.search_index(p_tenant_id, array[p_conversation.id], p_query) m, yoke_private.lineage(p_branch_id) l
      where m.branch_id is not distinct from l.branch_id and m.seq <= l.through_seq;
  else
    -- Past this many conversations, it is cheaper to take the tenant's matches and drop those of others.
    v_ids := array(
      select p.conversation_id from yoke.participants p
      where p.actor_id = p_viewer_id and p.tenant_id = p_tenant_id and p.left_at is null limit 1001
    );
    return query select m.id, m.conversation_id
      from yoke_private.search_index(p_tenant_id, case when cardinality(v_ids) <= 1000 then v_ids end, p_query) m;
  end if;
end $$;

-- search/conversation_search.sql
create or replace function yoke.conversation_search(
  tenant_id text, viewer_actor_id uuid, query text, conversation_id uuid default null, branch_id uuid default null,
  before_message_id uuid default null, max_rows integer default 20
) returns setof yoke.messages
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_terms yoke_private.search_term[] := yoke_private.search_terms(query);
  v_has_phrase boolean := exists (select from unnest(v_terms) t where t.forms[1] like '% %');
  v_conversation yoke.conversations;
  v_candidate record;
  v_message yoke.messages;
begin
  max_rows := yoke_private.check_page(coalesce(max_rows, 20));
  if conversation_id is null then
    perform yoke_private.check_self(yoke_private.check_name('tenant_id', tenant_id), viewer_actor_id);
  else
    perform yoke_private.check_viewer(tenant_id, conversation_id, viewer_actor_id);
    v_conversation := yoke_private.find_conversation(tenant_id, conversation_id);
  end if;
  if branch_id is not null and conversation_id is null then
    raise exception 'branch_id needs a conversation_id' using errcode = 'YK400';
  elsif branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  if v_terms is null then
    return;
  end if;

  for v_candidate in
    select * from yoke_private.search_candidates(tenant_id, viewer_actor_id, yoke_private.search_tsquery(v_terms), v_conversation, branch_id) c
    where before_message_id is null or c.id < before_message_id order by c.id desc
  loop
    continue when not yoke_private.is_active(tenant_id, v_candidate.conversation_id, viewer_actor_id);
    select * into v_message from yoke.messages m where m.id = v_candidate.id;
    continue when v_message.erased_at is not null;
    -- The index has settled all but phrases, and holds no monologues.
    continue when (v_message.in_monologue or v_has_phrase) and not yoke_private.search_matches(v_message.body, v_terms);
    return next v_message;
    max_rows := max_rows - 1;
    exit when max_rows = 0;
  end loop;
end $$;

comment on function yoke.conversation_search is
  'Finds messages by their words, newest first, in web search syntax: in one timeline of a conversation, or else in all the forums where the viewer is active.';
call yoke_private.allow('member', 'yoke.conversation_search');
call yoke_private.pin_plans('yoke.conversation_search');


-- Erasure
-- erasure/conversation_delete.sql
create or replace function yoke.conversation_delete(tenant_id text, conversation_id uuid) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  if (yoke_private.find_conversation(tenant_id, conversation_id)).join_id is not null then
    raise exception 'conversation % is a monologue: it is deleted with its forum', conversation_id using errcode = 'YK400';
  end if;
  perform yoke_private.lock_forum(tenant_id, conversation_id);
  v_ids := conversation_id || array(select o.id from yoke.monologues o where o.conversation_id = conversation_id);
  perform yoke_private.erase_mirrors(tenant_id, v_ids);
  -- The locks wait out mirrors that are being posted. They come second, because such a post holds a forum that the first pass may need.
  perform from yoke.messages m where m.conversation_id = any (v_ids) for update;
  perform yoke_private.erase_mirrors(tenant_id, v_ids);
  perform yoke_private.forums_drop(array[conversation_id]);
end $$;

comment on function yoke.conversation_delete is
  'Deletes a forum with its monologues, turns, stream rows and the blobs that nothing else uses. Mirrors of its messages elsewhere become tombstones.';
call yoke_private.allow('app', 'yoke.conversation_delete');
call yoke_private.pin_plans('yoke.conversation_delete');

-- erasure/conversation_erase_message.sql
create or replace function yoke.conversation_erase_message(tenant_id text, message_id uuid) returns setof yoke.messages rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.erase(tenant_id, array[(yoke_private.find_message(tenant_id, message_id)).id]);
  return next yoke_private.find_message(tenant_id, message_id);
end $$;

comment on function yoke.conversation_erase_message is
  'Turns a message into a tombstone, along with its edits, copies and mirrors and the summaries that may hold it. Blobs that nothing else uses are deleted.';
call yoke_private.allow('app', 'yoke.conversation_erase_message');
call yoke_private.pin_plans('yoke.conversation_erase_message');

-- erasure/erase.sql
-- Turns messages, and all that repeat them, into tombstones.
create or replace function yoke_private.erase(p_tenant_id text, p_message_ids uuid[]) returns void
language plpgsql as $$
declare
  v_ids uuid[] := yoke_private.erasure_lock(p_tenant_id, p_message_ids);
  v_erased yoke.messages[];
  v_turn_ids uuid[];
  v_blob_ids uuid[];
begin
  with erased as (
    update yoke.messages m set
      body = '{"parts": []}', erased_at = clock_timestamp(), trace = m.trace - 'author',
      gate = case when m.gate = 'answer' and m.turn_id is null then 'erased' else m.gate end
    where m.id = any (v_ids) and m.erased_at is null
    returning m
  )
  select array_agg(e.m), array_agg((e.m).turn_id) into v_erased, v_turn_ids from erased e;

  -- The current monologues too: a summary that is being written from an older one must be refused.
  update yoke.conversations c set erasures = c.erasures + 1 where c.id = any (array(
    select unnest(array[e.id, (select j.monologue_id from yoke_private.joins j where j.id = e.join_id)])
    from yoke.conversations e where e.id = any (array(select m.conversation_id from unnest(v_erased) m))
  ));
  perform yoke_private.emit(m.tenant_id, m.conversation_id, 'conversation.message.erased', jsonb_build_object('messageId', m.id, 'seq', m.seq))
  from unnest(v_erased) m;

  -- A turn cannot go on without its calls, or with nothing left to answer.
  perform yoke_private.turn_stop(t, 'cancelled', null, null) from yoke_private.live_turns t
  where t.id = any (v_turn_ids) and (
    exists (select from yoke_private.tool_calls c where c.turn_id = t.id and c.status <> 'done' and c.message_id = any (v_ids))
    or not yoke_private.turn_has_input(t.id, t.monologue_id)
  );
  -- A follow-up's prompt is the input of the call that scheduled it.
  delete from yoke_private.schedules s where s.id = any (array(select c.id from yoke_private.tool_calls c where c.message_id = any (v_ids)));
  -- The draft of a step that is over repeats that step's text.
  delete from yoke_private.draft_chunks d
  where d.turn_id = any (v_turn_ids) and (select t.steps from yoke_private.live_turns t where t.id = d.turn_id) is distinct from d.steps;
  -- A provider's error can quote the input.
  update yoke_private.live_turns t set error = '(erased)' where t.id = any (v_turn_ids) and t.error is not null;
  update yoke_private.ended_turns t set error = '(erased)' where t.id = any (v_turn_ids) and t.error is not null;

  with unused as (
    delete from yoke_private.blob_uses u where u.message_id = any (v_ids) returning u.blob_id
  )
  select array_agg(u.blob_id) into v_blob_ids from unused u;
  perform yoke_private.blobs_release(v_blob_ids);
end $$;

-- erasure/erase_mirrors.sql
-- Erases the mirrors that other conversations hold of these conversations' messages.
create or replace function yoke_private.erase_mirrors(p_tenant_id text, p_conversation_ids uuid[]) returns void
language plpgsql as $$
declare
  v_mirror_ids uuid[] := array(
    select r.message_id from yoke.message_relations r
    where r.target_message_id = any (array(select m.id from yoke.messages m where m.conversation_id = any (p_conversation_ids)))
      and r.relation_type = 'mirror'
      and (select m.erased_at is null and m.conversation_id <> all (p_conversation_ids) from yoke.messages m where m.id = r.message_id)
  );
begin
  if v_mirror_ids <> '{}' then
    perform yoke_private.erase(p_tenant_id, v_mirror_ids);
  end if;
end $$;

-- erasure/erasure_lock.sql
-- Locks all that an erasure reaches, and returns it. Until then workers can make more copies, so it looks again.
create or replace function yoke_private.erasure_lock(p_tenant_id text, p_message_ids uuid[]) returns uuid[]
language plpgsql as $$
declare
  v_locked uuid[] := '{}';
  v_reached uuid[];
begin
  loop
    v_reached := yoke_private.erasure_reach(p_message_ids);
    exit when not exists (select unnest(v_reached) except select unnest(v_locked));
    perform yoke_private.lock_forum(p_tenant_id, forum.id) from (
      select distinct coalesce((select j.forum_id from yoke_private.joins j where j.id = c.join_id), c.id) as id
      from yoke.conversations c
      where c.id = any (array(select m.conversation_id from yoke.messages m where m.id = any (v_reached)))
      order by 1
    ) forum;
    perform from yoke.messages m where m.id = any (v_reached) for update;
    v_locked := v_reached;
  end loop;
  return v_reached;
end $$;

-- erasure/erasure_reach.sql
-- These messages and all that repeat them: originals, copies, edits, mirrors, and the summaries written after a copy.
create or replace function yoke_private.erasure_reach(p_message_ids uuid[]) returns uuid[]
language plpgsql stable as $$
declare
  v_ids uuid[];
begin
  with recursive reached (id) as (
    select unnest(p_message_ids)
    union
    select linked.id from reached r, lateral (
      select m.source_message_id from yoke.messages m where m.id = r.id and m.source_message_id is not null
      union all
      select m.id from yoke.messages m where m.source_message_id = r.id
      union all
      select l.message_id from yoke.message_relations l where l.target_message_id = r.id and l.relation_type in ('edit', 'mirror')
      union all
      -- The firing of a follow-up repeats the input of the call that scheduled it.
      select m.id from yoke_private.tool_calls c
        join yoke_private.follow_ups f on f.call_id = c.id
        join yoke.conversations monologue on monologue.join_id = f.join_id
        join yoke.messages m on m.conversation_id = monologue.id and m.trace ->> 'scheduleId' = f.call_id::text
      where c.message_id = r.id
      union all
      -- Each summary is written from the one before, so one step at a time reaches them all.
      select (
        select s.id from yoke.messages s where s.seq = 1 and s.conversation_id = (
          select later.id from yoke.conversations later where later.join_id = c.join_id and later.generation = c.generation + 1
        )
      )
      from yoke.conversations c where c.id = (select m.conversation_id from yoke.messages m where m.id = r.id and m.in_monologue)
    ) linked (id)
    where linked.id is not null
  )
  select array_agg(r.id) into v_ids from reached r;
  return v_ids;
end $$;

-- erasure/forums_drop.sql
-- Deletes locked forums with their monologues. Foreign keys take along all that is not named here.
create or replace function yoke_private.forums_drop(p_forum_ids uuid[]) returns void
language plpgsql as $$
declare
  v_join_ids uuid[] := array(select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids));
  v_ids uuid[] := p_forum_ids || array(select c.id from yoke.conversations c where c.join_id = any (v_join_ids));
  v_blob_ids uuid[] := array(
    select distinct u.blob_id from yoke.messages m join yoke_private.blob_uses u on u.message_id = m.id where m.conversation_id = any (v_ids)
  );
begin
  -- `is true` makes it one pass with a hash, where a join would compare every row with every id.
  delete from yoke_private.outbox o where (o.join_id in (select unnest(v_join_ids))) is true;
  delete from yoke_private.live_turns t where t.monologue_id = any (v_ids);
  delete from yoke_private.ended_turns t where t.join_id = any (v_join_ids);
  delete from yoke_private.subscriptions s where s.only_conversation_id = any (v_ids);
  delete from yoke_private.unpulled_events e where e.conversation_id = any (v_ids);
  delete from yoke_private.deliveries d where d.conversation_id = any (v_ids);
  delete from yoke_private.draft_chunks d where d.forum_id = any (p_forum_ids);
  delete from yoke_private.watched_forums w where w.forum_id = any (p_forum_ids);
  delete from yoke.stream s where s.conversation_id = any (v_ids);
  delete from yoke.messages m where m.conversation_id = any (v_ids);
  delete from yoke.conversations c where c.id = any (v_ids);
  perform yoke_private.blobs_release(v_blob_ids);
  perform yoke_private.wake('heartbeat');
end $$;

-- erasure/tenant_delete.sql
create or replace function yoke.tenant_delete(tenant_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_forum_ids uuid[] := array(
    select c.id from yoke.conversations c where c.tenant_id = tenant_id and c.join_id is null order by c.id
  );
  v_table regclass;
begin
  perform yoke_private.check_name('tenant_id', tenant_id);
  perform yoke_private.lock_forum(tenant_id, id) from unnest(v_forum_ids) id;
  perform yoke_private.forums_drop(v_forum_ids);
  delete from yoke_private.subscriptions s where s.only_tenant_id = tenant_id and s.kind = 'pull';
  -- Found in the catalogue, so that no table is forgotten. One that hangs from a conversation is already empty.
  for v_table in
    select c.oid from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attname = 'tenant_id'
    where c.relkind = 'r' and c.relnamespace in ('yoke'::regnamespace, 'yoke_private'::regnamespace)
      and c.relname not in ('conversations', 'stream', 'outbox', 'live_turns', 'ended_turns', 'unpulled_events', 'deliveries')
      and not exists (
        select from pg_constraint k
        where k.conrelid = c.oid and k.confrelid in ('yoke.conversations'::regclass, 'yoke.messages'::regclass)
          and not exists (select from pg_attribute n where n.attrelid = c.oid and n.attnum = any (k.conkey) and not n.attnotnull)
      )
  loop
    execute format('delete from %s where tenant_id = $1', v_table) using tenant_id;
  end loop;
end $$;

comment on function yoke.tenant_delete is 'Deletes everything that Yoke holds for a tenant.';
call yoke_private.allow('app', 'yoke.tenant_delete');
call yoke_private.pin_plans('yoke.tenant_delete');


-- Explanations
-- explain/finding.sql
-- One line of an explanation.
create type yoke_private.finding as (at timestamptz, event text, detail text, turn_id uuid, message_id uuid);

-- explain/explain_gate.sql
-- What a monologue made of an input.
create or replace function yoke_private.explain_gate(p_input yoke.messages) returns text
language sql stable
return case p_input.gate
  when 'answer' then case when p_input.trace ->> 'note' = 'timer' then 'A timer fired, which calls for an answer.' else 'It calls for an answer.' end
  when 'not_mentioned' then 'It is only context, because it does not mention the agent.'
  when 'chain_limit' then 'It is only context, because agents have answered each other maxChainTurns times without a person.'
  when 'context' then 'It is only context, because a message of this type starts no turn.'
  when 'guidance' then 'It is a supervisor''s guidance, which starts no turn.'
  when 'history' then 'It is only context, because it was posted before the agent joined.'
  when 'paused' then 'It is only context, because the agent was paused.'
  when 'left' then 'The agent left before it could answer.'
  when 'erased' then 'It was erased before a turn took it.'
end;

-- explain/explain_outbox.sql
-- Why a copy that is still to be made has not been made. No row if none is queued.
create or replace function yoke_private.explain_outbox(p_stage text, p_join_id uuid, p_message_id uuid) returns setof yoke_private.finding
language sql stable as $$
  select o.created_at, case when blocker.id is null then 'queued' else 'set_aside' end,
    case
      when blocker.id = o.id then format('Its %s failed, and is row %s of yoke.set_aside: %s', p_stage, o.id, o.error)
      when blocker.id is not null then format('Its %s waits behind row %s of yoke.set_aside.', p_stage, blocker.id)
      else format('It is waiting for %s.', p_stage) || case when exists (select from yoke_private.workers) then '' else ' No worker is running.' end
    end,
    o.turn_id, p_message_id
  from yoke_private.outbox o
  left join lateral (
    select h.id from yoke_private.outbox h where h.stage = p_stage and h.join_id = p_join_id and h.retry_at is not null order by h.id limit 1
  ) blocker on true
  where o.stage = p_stage and o.join_id = p_join_id and o.message_id = p_message_id
$$;

-- explain/explain_absence.sql
-- Why an agent has no copy of a forum message.
create or replace function yoke_private.explain_absence(p_message yoke.messages, p_join yoke_private.joins) returns setof yoke_private.finding
language plpgsql stable as $$
begin
  return query select * from yoke_private.explain_outbox('ingestion', p_join.id, p_message.id);
  if found then
    return;
  end if;
  return query
    select p_message.created_at, 'not_copied', case
      when p.left_at < p_message.created_at then 'The agent had left the forum.'
      when p_message.erased_at is not null then 'It was erased before the agent read it.'
      when yoke_private.portable_parts(p_message.body, true) is null then 'It has no text or media, so there was nothing to copy.'
      when p.joined_at > p_message.created_at then 'It is older than the history that the agent was given when it joined.'
      else 'Its copy was given up with set_aside_discard.'
    end, null::uuid, p_message.id
    from yoke.participants p where p.id = p_join.forum_participant_id;
end $$;

-- explain/explain_calls.sql
-- The tool calls of one step, and who decided on them.
create or replace function yoke_private.explain_calls(p_step_id uuid) returns setof yoke_private.finding
language sql stable as $$
  select f.at, f.event, f.detail, c.turn_id, c.message_id
  from (select * from yoke_private.tool_calls c where c.message_id = p_step_id offset 0) c, lateral (
    select coalesce(c.decided_at, c.created_at), 'approval', c.name || case c.decision
      when 'pending' then format(' is waiting for approval, as call %s.', c.id)
      when 'expired' then ' was not approved in time.'
      when 'cancelled' then ' was cancelled before anyone decided.'
      else format(' was %s by %s', c.decision, c.decided_by) || coalesce(': ' || c.reason, '.')
    end
    where c.decision is not null
    union all
    select coalesce(c.finished_at, c.started_at, c.decided_at, c.created_at), 'tool', format('%s (%s) ', c.name, c.kind) || case
      when c.status = 'ready' then case c.kind when 'external' then 'is waiting for tool_claim.' else 'is waiting for a worker.' end
      when c.status = 'running' then format('is running, on attempt %s.', c.attempts)
      when c.is_error then 'gave an error result.'
      else 'succeeded.'
    end
    where c.decision is null or c.decision = 'approved'
  ) f (at, event, detail)
  order by c.id
$$;

-- explain/explain_deliveries.sql
-- What bridges have done with a forum message.
create or replace function yoke_private.explain_deliveries(p_message yoke.messages) returns setof yoke_private.finding
language sql stable as $$
  select coalesce(d.finished_at, d.created_at), 'delivery',
    format('%s: %s. Attempts: %s.', d.bridge, d.status, d.attempts) || coalesce(' Error: ' || d.error, ''), p_message.turn_id, p_message.id
  from yoke.deliveries d
  where d.conversation_id = p_message.conversation_id and d.message_id = p_message.id and d.event_type = 'conversation.message.posted'
  order by d.bridge
$$;

-- explain/explain_text.sql
-- What became of the text that an agent wrote in its monologue.
create or replace function yoke_private.explain_text(p_message yoke.messages, p_join yoke_private.joins) returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_reply yoke.messages;
begin
  select * into v_reply from yoke.messages m where m.source_message_id = p_message.id and m.conversation_id = p_join.forum_id;
  if found then
    return next (v_reply.created_at, 'reply', format(
      'The text is in the forum at seq %s%s.', v_reply.seq, case when v_reply.erased_at is not null then ', and has been erased' end
    ), v_reply.turn_id, v_reply.id)::yoke_private.finding;
    return query select * from yoke_private.explain_deliveries(v_reply);
    return;
  end if;
  return query select * from yoke_private.explain_outbox('egress', p_join.id, p_message.id);
  if not found and yoke_private.portable_parts(p_message.body, false) is not null then
    return query select p_message.created_at, 'withheld', 'The text was kept from the forum, because ' || case
      when p_message.trace ->> 'withheld' = 'paused' then 'the agent was paused.'
      when p_message.trace ->> 'withheld' = 'left' then 'the agent left.'
      when p_message.trace ? 'withheld' then 'the turn was cancelled.'
      when p_message.body @? '$.parts[*] ? (@.type == "tool_call")' then 'it came with a tool call, and forward is "final".'
      when p_message.turn_id is null then 'it was guidance, or the agent was not active.'
      else 'its copy was given up with set_aside_discard.'
    end, p_message.turn_id, p_message.id;
  end if;
end $$;

-- explain/explain_turn.sql
-- A turn from start to end, through every monologue that it has written to.
create or replace function yoke_private.explain_turn(p_turn_id uuid, p_join yoke_private.joins) returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_turn yoke.turns := yoke_private.find_turn(p_join.tenant_id, p_turn_id);
  v_message yoke.messages;
  v_steps integer := 0;
  v_spoke boolean := false;
begin
  for v_message in
    select m.* from yoke.conversations c join yoke.messages m on m.conversation_id = c.id
    where c.join_id = p_join.id and c.last_message_at >= v_turn.created_at and c.created_at <= coalesce(v_turn.finished_at, 'infinity')
      and m.source_message_id is null and (
        (m.turn_id = p_turn_id and m.gate is null and m.author_participant_id is not null)
        or (m.trace ->> 'note' = 'summary' and m.created_at between v_turn.started_at and coalesce(v_turn.finished_at, 'infinity'))
      )
    order by c.generation, m.seq
  loop
    if v_message.trace ->> 'note' = 'summary' then
      return next (v_message.created_at, 'compaction', 'The history was summarised.', p_turn_id, v_message.id)::yoke_private.finding;
      continue;
    elsif v_message.trace ->> 'note' = 'failure' then
      return next (v_message.created_at, 'notice', 'The failure notice was written.', p_turn_id, v_message.id)::yoke_private.finding;
    else
      v_steps := v_steps + 1;
      return next (v_message.created_at, 'step', format(
        'Step %s used %s input and %s output tokens.',
        v_steps, coalesce(v_message.trace ->> 'inputTokens', '0'), coalesce(v_message.trace ->> 'outputTokens', '0')
      ), p_turn_id, v_message.id)::yoke_private.finding;
    end if;
    v_spoke := v_spoke or v_message.erased_at is not null or yoke_private.portable_parts(v_message.body, false) is not null;
    return query select * from yoke_private.explain_text(v_message, p_join);
    return query select * from yoke_private.explain_calls(v_message.id);
  end loop;

  return next (coalesce(v_turn.finished_at, clock_timestamp()), 'turn_' || v_turn.status, concat_ws(' ',
    case v_turn.status
      when 'queued' then case when v_turn.error is null then 'The turn is waiting for a worker.' else 'The step will be tried again.' end
      when 'running' then 'The turn is running.'
      when 'waiting' then 'The turn is waiting for an approval or an external tool.'
      when 'done' then case when v_spoke then 'The turn is done.' else 'The turn is done, and the model chose to say nothing.' end
      when 'failed' then 'The turn failed.'
      when 'cancelled' then 'The turn was cancelled.'
    end,
    format('Steps: %s. Tokens: %s input, %s output.', v_turn.steps, v_turn.input_tokens, v_turn.output_tokens),
    'Error: ' || v_turn.error
  ), p_turn_id, null)::yoke_private.finding;
end $$;

-- explain/explain_join.sql
-- What one agent made of a message.
create or replace function yoke_private.explain_join(p_message yoke.messages, p_join yoke_private.joins) returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_copies yoke.messages[];
  v_input yoke.messages;
begin
  -- Each compaction may carry the input on, and the last copy is the one that a turn takes.
  with recursive copies (message) as (
    select p_message
    union all
    select m from copies c join yoke.messages m on m.source_message_id = (c.message).id
    where (select o.join_id from yoke.conversations o where o.id = m.conversation_id) = p_join.id
  )
  select array_agg(c.message) into v_copies from copies c where (c.message).in_monologue;
  v_input := v_copies[cardinality(v_copies)];

  if p_message.author_participant_id = p_join.forum_participant_id or (p_message.in_monologue and p_message.gate is null) then
    v_input := p_message;
    return next (p_message.created_at, 'own', 'It is the agent''s own work.', p_message.turn_id, p_message.id)::yoke_private.finding;
  elsif v_input.id is null then
    return query select * from yoke_private.explain_absence(p_message, p_join);
  else
    return next (
      v_copies[1].created_at, v_input.gate, yoke_private.explain_gate(v_input), v_input.turn_id, v_copies[1].id
    )::yoke_private.finding;
  end if;

  if v_input.turn_id is not null then
    return query select * from yoke_private.explain_turn(v_input.turn_id, p_join);
  elsif v_input.gate = 'answer' then
    return query
      select v_copies[1].created_at, 'held', format(case
        when v_input.trace ->> 'heldBy' = t.id::text then 'It is a follow-up, held until the turn before it ends. That turn is %s.'
        else 'It joins the turn under way at its next step. That turn is %s.'
      end, t.status), t.id, v_input.id
      from yoke_private.live_turns t where t.monologue_id = p_join.monologue_id;
  end if;
end $$;

-- explain/turn_explain.sql
create or replace function yoke.turn_explain(tenant_id text, message_id uuid)
returns table (agent text, at timestamptz, event text, detail text, actor_id uuid, turn_id uuid, subject_id uuid)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_message yoke.messages := yoke_private.find_message(tenant_id, message_id);
begin
  -- A reply's deliveries are told with its turn.
  return query select null, f.at, f.event, f.detail, null::uuid, f.turn_id, f.message_id
    from yoke_private.explain_deliveries(v_message) f where v_message.turn_id is null;
  return query
    select i.name, f.at, f.event, f.detail, j.actor_id, f.turn_id, f.message_id
    from yoke_private.joins j join yoke.actor_instances i on i.actor_id = j.actor_id,
      yoke_private.explain_join(v_message, j) with ordinality f
    where j.id = any (array(
      select c.join_id from yoke.conversations c where c.id = v_message.conversation_id
      union all
      select t.id from yoke_private.joins t where coalesce(t.branch_id, t.forum_id) = coalesce(v_message.branch_id, v_message.conversation_id)
    ))
    order by i.name, j.id, f.ordinality;
  if not found then
    return query select null, v_message.created_at, 'no_agent', 'No agent was in the forum.', null::uuid, null::uuid, message_id;
  end if;
end $$;

comment on function yoke.turn_explain is
  'Tells why a message got its answer or got none, a line for each thing that each agent did: its gate, steps, tools, approvals, tokens, replies and deliveries.';
call yoke_private.allow('app', 'yoke.turn_explain');
call yoke_private.pin_plans('yoke.turn_explain');


-- Workers
-- workers/due_tasks.sql
-- The poll behind the notifications: the tasks that have work now.
create or replace function yoke_private.due_tasks() returns text[]
language plpgsql stable as $$
begin
  return array(
    select stage from unnest(array['ingestion', 'egress']) stage where exists (select from yoke_private.outbox_ready(stage))
    union all
    select 'processor' where yoke_private.tenants_waiting('', 1, clock_timestamp()) <> '{}'
    union all
    select 'trash' where exists (select from yoke_private.blob_trash b where b.due_at <= now())
    union all
    select 'timers' where exists (select from yoke_private.due_schedules)
    union all
    select 'deadlines' where exists (select from yoke_private.tool_calls c where c.due_at <= now())
    union all
    select 'delivery' where yoke_private.deliveries_due()
  );
end $$;

-- workers/turn_counts.sql
-- Turns by status, at a cost that does not grow with history. Failures have an index of their own. The other ended
-- turns are counted in a sample of 1,000 pages, which is exact until there are more than that.
create or replace function yoke_private.turn_counts() returns table (status text, turns bigint)
language plpgsql stable set jit = off as $$
declare
  v_share float8 := least(1, 1000.0 * current_setting('block_size')::integer / greatest(pg_relation_size('yoke_private.ended_turns'), 1));
begin
  return query
    select t.status, count(*) from yoke_private.live_turns t where not t.only_compacts group by t.status
    union all
    select 'failed', count(*) from yoke_private.ended_turns t where t.status = 'failed'
    union all
    select t.status, (count(*) / v_share)::bigint from yoke_private.ended_turns t tablesample system (100 * v_share) repeatable (0)
    where t.status <> 'failed' group by t.status;
end $$;

-- workers/jobs_add.sql
-- Queues a wake-up for each task. Its flag lets a worker that already runs the task leave the job to another.
create or replace function yoke_private.jobs_add(p_tasks text[], p_worker_id uuid) returns void
language plpgsql as $$
declare
  v_task_ids regclass := pg_get_serial_sequence('yoke_worker._private_tasks', 'id');
begin
  perform set_config('synchronous_commit', 'off', true);
  -- Every add_jobs call uses up one of these int4 values, even though the tasks exist.
  if pg_sequence_last_value(v_task_ids) > 1e9 then
    perform setval(v_task_ids, max(t.id)) from yoke_worker._private_tasks t;
  end if;
  perform yoke_worker.add_jobs(array(
    select row(task, null, null, null, 25, task || ':' || p_worker_id, null, array[task])::yoke_worker.job_spec from unnest(p_tasks) task
  ));
end $$;

-- workers/jobs_recover.sql
-- Deletes locked jobs that nothing runs, which Graphile Worker would keep for four hours.
create or replace function yoke_private.jobs_recover(p_job_pool text, p_running_tasks jsonb) returns void
language plpgsql as $$
begin
  delete from yoke_worker._private_jobs j where j.id = any (array(
    select v.id from yoke_worker._private_jobs v
    where v.locked_at < now() - interval '5 seconds' and (
      (v.locked_by = p_job_pool and not p_running_tasks ? (select t.identifier from yoke_worker._private_tasks t where t.id = v.task_id))
      or v.locked_by <> all (array(select w.job_pool from yoke_private.workers w))
    )
    for update skip locked
  ));
end $$;

-- workers/turns_recover.sql
-- Frees the running turns that nobody works on: those of workers that are gone, and those that this worker
-- does not know it has, because the answer to its claim was lost.
create or replace function yoke_private.turns_recover(p_worker_id uuid, p_held uuid[]) returns void
language plpgsql as $$
declare
  v_turn record;
begin
  for v_turn in
    select t.id, t.fence, t.monologue_id, t.worker_id <> p_worker_id as crashed from yoke_private.live_turns t
    where t.id = any (array(
      select r.id from yoke_private.live_turns r
      where r.status = 'running' and (
        -- A worker that was given up and has come back may claim just before its heartbeat registers it again.
        (r.worker_id <> all (array(select w.id from yoke_private.workers w)) and r.claimed_at < now() - interval '2 seconds')
        or (r.worker_id = p_worker_id and r.claimed_at < now() - interval '5 seconds')
      )
      except select unnest(p_held)
    )) and t.worker_id is not null
  loop
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    perform yoke_private.turn_release(
      t.id, 'queued', p_error => case when v_turn.crashed then 'its worker stopped answering' end, p_crashed => v_turn.crashed
    )
    from yoke_private.live_turns t where t.id = v_turn.id and t.fence = v_turn.fence and t.monologue_id = v_turn.monologue_id;
  end loop;
end $$;

-- workers/up_since.sql
-- When workers could first have been heard from again, after a restart, a crash or a failover of PostgreSQL.
create or replace function yoke_private.up_since() returns timestamptz
language plpgsql as $$
declare
  v_since timestamptz := (select u.since from yoke_private.uptime u where u.postmaster_started_at = pg_postmaster_start_time());
begin
  if v_since is null then
    delete from yoke_private.uptime u where u.postmaster_started_at <> pg_postmaster_start_time();
    insert into yoke_private.uptime values (pg_postmaster_start_time()) on conflict do nothing;
  end if;
  return coalesce(v_since, now());
end $$;

-- workers/worker_heartbeat.sql
-- Says that a worker lives, recovers from those that do not, and polls. p_worker describes the worker, with the
-- `tasks` it runs and the `turns` it holds. `lost` lists those turns that were cancelled or taken from it.
create or replace function yoke_private.worker_heartbeat(p_worker jsonb, out due text[], out lost jsonb, out migration text)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_worker yoke_private.workers;
begin
  -- Nothing here is missed if a crash loses it.
  perform set_config('synchronous_commit', 'off', true);
  insert into yoke_private.workers as w (id, job_pool, hostname, pid, concurrency, listening, has_listened, steady_since)
  select p.id, p."jobPool", p.hostname, p.pid, p.concurrency, p.listening, p.listening, case when p."afterGap" then now() else '-infinity' end
  from jsonb_to_record(p_worker) p (id uuid, "jobPool" text, hostname text, pid integer, concurrency integer, listening boolean, "afterGap" boolean)
  on conflict (id) do update set
    seen_at = now(), job_pool = excluded.job_pool, listening = excluded.listening, has_listened = w.has_listened or excluded.listening,
    -- A heartbeat that was held up on its way does not know that it comes after a gap.
    steady_since = case when w.seen_at < now() - interval '3 seconds' then now() else greatest(w.steady_since, excluded.steady_since) end
  returning w.* into v_worker;

  select coalesce(jsonb_agg(held), '[]') into lost from jsonb_array_elements(p_worker -> 'turns') held
  where (held -> 'fence')::integer is distinct from (select t.fence from yoke_private.live_turns t where t.id = (held ->> 'turnId')::uuid);

  perform yoke_private.workers_reap(greatest(v_worker.steady_since, yoke_private.up_since()));
  perform yoke_private.turns_recover(v_worker.id, array(select (held ->> 'turnId')::uuid from jsonb_array_elements(p_worker -> 'turns') held));
  perform yoke_private.jobs_recover(v_worker.job_pool, p_worker -> 'tasks');
  due := yoke_private.due_tasks();
  migration := (select max(m.name) from yoke.migrations m);
end $$;

call yoke_private.pin_plans('yoke_private.worker_heartbeat');

-- workers/worker_remove.sql
-- Its jobs are only wake-ups, so they go with it. Any turn it still has is freed by the next heartbeat.
create or replace function yoke_private.worker_remove(p_worker_id uuid) returns void
language sql as $$
  with removed as (
    delete from yoke_private.workers w where w.id = p_worker_id returning w.job_pool
  )
  delete from yoke_worker._private_jobs where id = any (array(
    select j.id from yoke_worker._private_jobs j
    where j.locked_by in (select job_pool from removed) or (j.locked_by is null and j.key like '%:' || p_worker_id)
    for update skip locked
  ))
$$;

-- workers/workers_reap.sql
-- Gives up workers that have been silent for 10 seconds, or for 3 if their listening connection has closed too.
-- Silence counts only from p_since: the judge must itself have been able to reach the database.
create or replace function yoke_private.workers_reap(p_since timestamptz) returns void
language plpgsql as $$
declare
  v_worker yoke_private.workers;
begin
  for v_worker in
    select w.* from yoke_private.workers w
    where case
      when greatest(w.seen_at, p_since) > now() - interval '3 seconds' then false
      when greatest(w.seen_at, p_since) < now() - interval '10 seconds' then true
      else w.has_listened and not exists (select from pg_stat_activity a where a.application_name = 'yoke listener ' || w.id)
    end
    for update skip locked
  loop
    perform yoke_private.worker_remove(v_worker.id);
    -- Until the kernel gave them up, a statement left half sent would hold its locks, and a listener that reads
    -- nothing would fill the server's queue of notifications.
    perform pg_terminate_backend(a.pid) from pg_stat_activity a
    -- A restored copy of the database still lists the workers of the original.
    where a.datname = current_database() and a.usename = current_user and (
      (a.application_name = 'yoke worker ' || v_worker.id and a.xact_start is not null)
      or (a.application_name = 'yoke listener ' || v_worker.id and v_worker.has_listened)
    );
  end loop;
end $$;
