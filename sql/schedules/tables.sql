create table yoke_private.schedules (
  id uuid not null,
  tenant_id text not null,
  join_id uuid not null,
  prompt text not null,
  cron text,
  time_zone text not null,
  next_run_at timestamptz not null,
  last_run_at timestamptz,
  paused boolean not null, -- repeats the join's state, to keep a paused agent's timers out of the poll's index
  error text,
  created_at timestamptz not null default yoke_private.clock(),
  primary key (id, tenant_id),
  foreign key (join_id, tenant_id) references yoke_private.joins on delete cascade
);
create index schedules_due on yoke_private.schedules (next_run_at) where not paused and error is null;
create index schedules_join on yoke_private.schedules (join_id);

-- A call of schedule_follow_up that made a timer, which has the same id. The row outlasts the timer,
-- so that a call that runs again after its timer has fired makes no second one.
create table yoke_private.follow_ups (
  call_id uuid not null,
  tenant_id text not null,
  join_id uuid not null,
  run_at timestamptz not null,
  created_at timestamptz not null default yoke_private.now(),
  primary key (call_id, tenant_id),
  foreign key (call_id, tenant_id) references yoke_private.tool_calls on delete cascade
);
create index follow_ups_recent on yoke_private.follow_ups (join_id, created_at);
