create table yoke_private.tools (
  name text not null,
  description text not null,
  input_schema jsonb not null,
  handler text, -- a function's signature; null for an external tool
  approval boolean not null,
  timeout interval,
  approval_timeout interval,
  tenant_id text, -- null for a global tool
  label text,
  approver text not null default 'app',
  unique nulls not distinct (name, tenant_id)
);
create index tools_tenant on yoke_private.tools (tenant_id);
-- It has no primary key, without which a database that publishes its tables would refuse to delete a row.
alter table yoke_private.tools replica identity full;

-- The input stays in the step's message, so what is approved is what runs, and erasing the message erases it.
create table yoke_private.tool_calls (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  join_id uuid not null,
  turn_id uuid not null,
  message_id uuid not null,
  tool_call_id text not null,
  name text not null,
  kind text not null, -- worker, sql, external, or a capability's own: see call_start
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
  created_at timestamptz not null default yoke_private.clock(),
  started_at timestamptz,
  finished_at timestamptz,
  requester_actor_id uuid, -- the turn's, when the call was made
  uploads text[], -- the storage keys to which workers have begun to write files, until the call has its result
  label text, -- null if the forum is not to see one
  asks_requester boolean not null default false, -- the requester may decide it, as well as the app
  primary key (id, tenant_id),
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade
);
create index tool_calls_turn on yoke_private.tool_calls (turn_id);
create index tool_calls_join on yoke_private.tool_calls (join_id, id);
create index tool_calls_message on yoke_private.tool_calls (message_id);
create index tool_calls_due on yoke_private.tool_calls (due_at) where due_at is not null;
create index tool_calls_claimable on yoke_private.tool_calls (name, id)
  where kind = 'external' and status in ('ready', 'running');
create index tool_calls_tenant_claimable on yoke_private.tool_calls (tenant_id, name, id)
  where kind = 'external' and status in ('ready', 'running');
create index tool_calls_asking on yoke_private.tool_calls (requester_actor_id, decision, id) where asks_requester;
create index tool_calls_approvals on yoke_private.tool_calls (decision, tenant_id, id) where decision is not null;
create index tool_calls_join_approvals on yoke_private.tool_calls (join_id, decision, id) where decision is not null;
