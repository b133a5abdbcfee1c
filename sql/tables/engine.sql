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
