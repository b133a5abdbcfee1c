-- The limits that differ from their defaults. An empty tenant_id, which no tenant can have, stands for all of them.
create table yoke_private.limit_settings (
  tenant_id text not null,
  name text not null,
  value integer not null,
  primary key (tenant_id, name)
);

-- The other two are unlogged and have no foreign keys, so that counting a request never waits for the disk or for the
-- app's transaction. Losing them gives every actor a fresh start.

-- Each request moves restored_at on by its share of a minute, and is refused if that takes it over a minute ahead.
create unlogged table yoke_private.limit_rates (
  tenant_id text not null,
  actor_id uuid not null,
  name text not null,
  restored_at timestamptz not null,
  primary key (actor_id, name, tenant_id)
) with (fillfactor = 70);

-- A stream counts for as long as its server renews it, so those of a dead server lapse.
create unlogged table yoke_private.limit_streams (
  id uuid not null default gen_random_uuid(),
  tenant_id text not null,
  actor_id uuid not null,
  renewed_at timestamptz not null default yoke_private.clock(),
  primary key (id, tenant_id)
) with (fillfactor = 70);
create index limit_streams_actor on yoke_private.limit_streams (actor_id);
