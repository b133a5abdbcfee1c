-- The verdict on a step, unless that was `send` with no reason. The text stays in the step's message.
create table yoke_private.reviews (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  join_id uuid not null,
  turn_id uuid not null,
  message_id uuid not null,
  step integer not null,
  verdict text not null check (verdict in ('send', 'replace', 'hold', 'retry', 'block')),
  reason text,
  -- A held step's calls as the worker planned them. They are no rows of tool_calls yet, so nothing can start them.
  calls jsonb,
  due_at timestamptz, -- when a held reply expires; null once it is no longer held
  outcome text check (outcome in ('released', 'edited', 'discarded', 'expired', 'cancelled')),
  decided_by text,
  decided_at timestamptz,
  created_at timestamptz not null default yoke_private.clock(),
  primary key (id, tenant_id),
  unique (message_id, tenant_id),
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade
);
create index reviews_turn on yoke_private.reviews (turn_id, step);
create index reviews_due on yoke_private.reviews (due_at) where due_at is not null;
create index reviews_held on yoke_private.reviews (tenant_id, id) where due_at is not null;
