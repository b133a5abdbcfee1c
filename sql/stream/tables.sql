create table yoke.stream (
  id uuid not null,
  tenant_id text not null,
  conversation_id uuid not null,
  type text not null,
  payload jsonb not null,
  created_at timestamptz not null,
  primary key (id, tenant_id)
);
create index stream_conversation on yoke.stream (conversation_id);
comment on table yoke.stream is 'What happened, as ids without content. Rows are pruned after a retention period.';
comment on column yoke.stream.id is 'For conversation.message.posted, this is also the message''s id.';

create table yoke_private.settings (
  singleton boolean primary key default true check (singleton),
  stream_retention interval not null default '7 days',
  tools_version integer not null default 0
);
insert into yoke_private.settings default values;
