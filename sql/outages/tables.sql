-- What all workers know of one model under one key. A model that is well and has no limits has no row.
-- Tenants share a gate, so it holds nothing that a provider said: that could quote a conversation.
create table yoke_private.gates (
  id text primary key,
  model text not null,
  used_at timestamptz not null default yoke_private.clock(),

  -- The model's entry in modelLimits.
  requests_per_minute integer,
  tokens_per_minute integer,
  concurrency integer,

  -- Its failures since it last answered.
  cause text,
  failing_since timestamptz,
  failed_forum_ids uuid[] not null default '{}',
  evidence integer not null default 0,
  down_since timestamptz,

  -- How fast calls may start.
  closed_until timestamptz not null default '-infinity', -- as the provider asked
  next_call_at timestamptz not null default '-infinity',
  first_pace float8, -- calls a second at paced_since, from which the pace grows
  paced_since timestamptz,
  doubling_seconds float8,
  is_rate_limited boolean not null default false, -- the pace follows a 429, and not the end of an outage

  -- Its queue.
  last_tenant_id text not null default '',
  swept_at timestamptz not null default '-infinity'
) with (fillfactor = 20);

-- The calls that a gate has let through. One counts only while its turn has this fence, so none outlives its worker.
create table yoke_private.gate_calls (
  gate_id text not null,
  id uuid not null,
  turn_id uuid not null,
  fence integer not null,
  starts_at timestamptz not null,
  tokens integer not null, -- by estimate
  primary key (gate_id, id)
);

-- What a gate has let through in each second of the last minute.
create table yoke_private.gate_seconds (
  gate_id text not null,
  second timestamptz not null,
  requests integer not null,
  tokens bigint not null,
  primary key (gate_id, second)
) with (fillfactor = 50);

-- A turn in a gate's queue. With fall-backs, it is in several.
create table yoke_private.gate_waits (
  turn_id uuid not null,
  gate_id text not null,
  tenant_id text not null,
  join_id uuid not null,
  fence integer not null,
  tokens integer not null,
  outages integer not null default 0, -- as in live_turns
  worker_id uuid, -- whose keys, with this version of the agent, led to this gate
  definition_version integer,
  created_at timestamptz not null default yoke_private.clock(),
  summoned_at timestamptz, -- from then on it goes ahead of the queue
  primary key (turn_id, gate_id, tenant_id)
);
create index gate_waits_queue on yoke_private.gate_waits (gate_id, tenant_id, turn_id) where summoned_at is null;
create index gate_waits_summoned on yoke_private.gate_waits (gate_id, summoned_at);
