-- The value with which a turn ended. sql/outputs writes it, and yoke.turns shows it.
create table yoke_private.outputs (
  turn_id uuid not null,
  tenant_id text not null,
  message_id uuid not null, -- the step that gave it
  value jsonb not null,
  primary key (turn_id, tenant_id),
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade
);
create index outputs_message on yoke_private.outputs (message_id);
