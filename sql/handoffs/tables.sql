-- A hand-over that has been made.
create table yoke_private.handoffs (
  to_participant_id uuid not null,
  tenant_id text not null,
  forum_id uuid not null,
  call_id uuid, -- null if the app made it
  turn_ids uuid[] not null, -- the old agent's turns whose input the new one was given
  after_seq integer not null, -- the forum's last message at the time
  created_at timestamptz not null default yoke_private.clock(),
  primary key (to_participant_id, tenant_id),
  foreign key (forum_id, tenant_id) references yoke.conversations on delete cascade
);
create index handoffs_forum on yoke_private.handoffs (forum_id, created_at);

-- A call of transfer_to_NAME that the `handoffs` task has yet to deal with. Nothing else changes its row.
create table yoke_private.transfers (
  call_id uuid not null,
  tenant_id text not null,
  turn_id uuid not null,
  error text, -- of its last try, unless that only had to wait
  retry_at timestamptz not null default yoke_private.now(),
  created_at timestamptz not null default yoke_private.clock(),
  primary key (call_id, tenant_id),
  foreign key (call_id, tenant_id) references yoke_private.tool_calls on delete cascade
);
create index transfers_retry on yoke_private.transfers (retry_at);
