create table yoke_private.workers (
  id uuid primary key,
  job_pool text not null, -- Graphile Worker's locked_by
  hostname text not null,
  pid integer not null,
  concurrency integer not null,
  listening boolean not null,
  has_listened boolean not null, -- so it has a direct connection, which closes as soon as the process dies
  started_at timestamptz not null default yoke_private.now(),
  seen_at timestamptz not null default yoke_private.now(),
  steady_since timestamptz not null default '-infinity', -- the end of its latest gap in heartbeats
  profile text not null default '', -- the same for workers whose files have the same agents and tools, and storage
  agents jsonb not null default '{}', -- by name, the settings in its file that ingestion and egress act on
  only_tenant_id text, -- set if it works for that tenant alone
  is_stalled boolean not null default false, -- its heartbeats get through, and its work does not
  reviewed_agents text[] not null default '{}', -- those that its file gives a review; * stands for all
  tools text[] not null default '{}' -- the built-in ones, and those of its file
) with (fillfactor = 20);

-- Unlogged, so crash recovery and failover empty it.
create unlogged table yoke_private.uptime (
  postmaster_started_at timestamptz primary key,
  since timestamptz not null default yoke_private.now()
);
