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
