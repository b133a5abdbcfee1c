-- One row for each model call that reported tokens. It has no foreign keys, so that it outlives its conversation.
create table yoke_private.usage (
  turn_id uuid not null,
  fence integer not null, -- with ordinal, the worker's number for the call, so that one sent twice is stored once
  ordinal integer not null,
  id uuid not null default yoke_private.new_id(),
  conversation_id uuid not null,
  requester_actor_id uuid,
  created_at timestamptz not null default yoke_private.clock(),
  input_tokens bigint not null,
  output_tokens bigint not null,
  cache_read_tokens integer not null,
  cache_write_tokens integer not null,
  reasoning_tokens integer not null,
  tenant_id text not null,
  agent text not null,
  model text,
  purpose text not null,
  cost numeric,
  child_conversation_id uuid,
  primary key (turn_id, fence, ordinal, tenant_id)
);
create index usage_tenant on yoke_private.usage (tenant_id, created_at);

-- The same, added up, so that neither a daily cap nor a report reads the calls.
create table yoke_private.usage_days (
  tenant_id text not null,
  day date not null, -- in UTC
  agent text not null,
  model text not null, -- empty where it is unknown
  calls bigint not null,
  unpriced_calls bigint not null,
  input_tokens bigint not null,
  cache_read_tokens bigint not null,
  cache_write_tokens bigint not null,
  output_tokens bigint not null,
  reasoning_tokens bigint not null,
  cost numeric not null,
  primary key (tenant_id, day, agent, model)
) with (fillfactor = 50);
