-- A call of ask_NAME, and the turn that works on it. The child's row lock guards it.
create table yoke_private.delegations (
  call_id uuid not null,
  tenant_id text not null,
  parent_id uuid not null,
  child_id uuid not null,
  child_join_id uuid not null,
  child_turn_id uuid not null,
  -- The turn at the top of the tree, which no agent asked for, and its forum:
  origin_turn_id uuid not null,
  origin_id uuid not null,
  is_open boolean not null default true,
  primary key (call_id, tenant_id),
  foreign key (child_id, tenant_id) references yoke.conversations on delete cascade
);
create index delegations_child on yoke_private.delegations (child_id);
create index delegations_child_turn on yoke_private.delegations (child_turn_id);
create index delegations_origin on yoke_private.delegations (origin_turn_id);
create index delegations_open on yoke_private.delegations (parent_id) where is_open;

-- Delegations that could not be ended when their time came. One may be here twice, so that adding it never waits.
create table yoke_private.due_delegations (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  call_id uuid not null,
  error text, -- null if it only met a lock
  retry_at timestamptz not null,
  created_at timestamptz not null,
  primary key (id, tenant_id),
  foreign key (call_id, tenant_id) references yoke_private.delegations on delete cascade
);
create index due_delegations_call on yoke_private.due_delegations (call_id);
create index due_delegations_retry on yoke_private.due_delegations (retry_at);
