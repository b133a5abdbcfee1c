-- A copy still to be made. It is deleted in the transaction that makes the copy.
-- It has no foreign keys: checking them would cost more than writing the rows.
create table yoke_private.outbox (
  stage text not null,
  id bigint generated always as identity,
  tenant_id text not null,
  join_id uuid not null,
  message_id uuid, -- null when the row announces the end of a turn, behind that turn's text
  turn_id uuid,
  attempts integer not null default 0,
  error text,
  retry_at timestamptz,
  created_at timestamptz not null default yoke_private.now(),
  gate text, -- for ingestion, when it was decided beforehand
  turn_status text, -- for the end of a turn
  cost integer not null default 1, -- see copy_cost
  trace jsonb, -- for ingestion, what to add to the copy's trace
  primary key (stage, id, tenant_id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, autovacuum_vacuum_cost_delay = 0);
-- While the table is empty, the planner finds any index that has one of a query's columns as good as the right one, and
-- may choose to read all of it. So this shares no column with the primary key, and a query can use only one of the two.
create index outbox_tenant_order on yoke_private.outbox (stage collate "C", (tenant_id || ''), (id + 0));
create index outbox_history on yoke_private.outbox (join_id) where gate = 'history';
create index outbox_set_aside on yoke_private.outbox (retry_at) where retry_at is not null;
