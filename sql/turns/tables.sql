-- These busy tables have no foreign keys: checking them would cost more than writing the rows.

-- Live turns are kept apart from ended ones, so that the table with all the churn stays small enough to vacuum often.
create table yoke_private.live_turns (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  join_id uuid not null,
  monologue_id uuid not null,
  status text not null default 'queued',
  run_at timestamptz not null default yoke_private.clock(),
  worker_id uuid,
  fence integer not null default 0, -- rises whenever a worker gains or loses the turn; a write must carry it
  steps integer not null default 0,
  steps_before_retry integer not null default 0,
  open_calls integer not null default 0,
  ends_after_calls boolean not null default false,
  failures integer not null default 0, -- of the current step
  crashes integer not null default 0, -- the deaths of its workers since it last stored something
  error text,
  created_at timestamptz not null default yoke_private.clock(),
  started_at timestamptz,
  claimed_at timestamptz,
  requester_actor_id uuid,
  chores text[] not null default '{}', -- work on the monologue that capabilities do before the next step
  only_chores boolean not null default false, -- it answers nothing, and is on record only if it fails
  outages integer not null default 0, -- tries of the current step that met an outage, which are not among its failures
  delayed_at timestamptz, -- when the current step began to wait out an outage
  was_delayed boolean not null default false, -- agent.turn.delayed has been emitted
  -- These count only while it has crashes, and so is a suspect:
  company integer not null default 1, -- after a second death, how many suspects may share a worker with it, itself too
  charges integer not null default 0,
  charged_for uuid, -- the worker whose death is its latest charge
  witnessed uuid, -- the worker whose death made it a suspect, if that is the only one so far
  primary key (id, tenant_id),
  unique (monologue_id, tenant_id)
) with (
  fillfactor = 70, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000,
  autovacuum_vacuum_cost_delay = 0
);
create index live_turns_queued on yoke_private.live_turns (tenant_id, run_at) where status = 'queued';
create index live_turns_running on yoke_private.live_turns (worker_id) where status = 'running';
create index live_turns_suspects on yoke_private.live_turns (crashes) where crashes > 0;

create table yoke_private.ended_turns (
  id uuid not null,
  tenant_id text not null,
  join_id uuid not null,
  status text not null,
  fence integer not null,
  steps integer not null,
  error text,
  created_at timestamptz not null,
  started_at timestamptz,
  finished_at timestamptz not null default yoke_private.clock(),
  requester_actor_id uuid,
  primary key (id, tenant_id)
);
create index ended_turns_join on yoke_private.ended_turns (join_id, id);
create index ended_turns_stopped on yoke_private.ended_turns (tenant_id, status, id) where status <> 'done';
create index ended_turns_failed on yoke_private.ended_turns (finished_at) where status = 'failed';
