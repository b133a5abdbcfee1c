create table yoke.messages (
  id uuid not null,
  tenant_id text not null,
  conversation_id uuid not null,
  seq integer not null,
  type text not null,
  author_participant_id uuid,
  body jsonb not null,
  branch_id uuid,
  created_at timestamptz not null,
  erased_at timestamptz,
  source_message_id uuid,
  turn_id uuid,
  in_monologue boolean not null,
  gate text,
  trace jsonb,
  primary key (id, tenant_id),
  unique (conversation_id, seq, tenant_id),
  foreign key (conversation_id, tenant_id) references yoke.conversations on delete cascade,
  foreign key (conversation_id, author_participant_id, tenant_id)
    references yoke.participants (conversation_id, id, tenant_id),
  foreign key (conversation_id, branch_id, tenant_id) references yoke.branches (conversation_id, id, tenant_id)
);
-- Backs "exactly once": a message has at most one copy in any conversation.
create unique index messages_copies on yoke.messages (source_message_id, conversation_id, tenant_id)
  where source_message_id is not null;
create index messages_on_branch on yoke.messages (branch_id, seq) where branch_id is not null;
-- Without these, deleting a conversation would read all its messages again for each stint and each branch.
create index messages_author_key on yoke.messages (author_participant_id, conversation_id, tenant_id)
  where author_participant_id is not null;
create index messages_branch_key on yoke.messages (branch_id, conversation_id, tenant_id) where branch_id is not null;
create index messages_awaiting_turn on yoke.messages (coalesce(turn_id, conversation_id))
  where gate = 'answer' and turn_id is null;
alter table yoke.branches add foreign key (forked_from_message_id, tenant_id)
  references yoke.messages on delete cascade;
comment on table yoke.messages is 'What was said, in forums and monologues alike.';
comment on column yoke.messages.seq is 'Counts 1, 2, 3 without gaps in each conversation, in commit order.';
comment on column yoke.messages.author_participant_id is 'Null for the system.';
comment on column yoke.messages.body is '{parts, meta}. An erased message has no parts.';
comment on column yoke.messages.branch_id is 'Null on the main timeline.';
comment on column yoke.messages.source_message_id is 'The message that Yoke copied this one from.';
comment on column yoke.messages.turn_id is 'The turn that took this input or wrote this output.';
comment on column yoke.messages.gate is 'For input in a monologue: answer, or the reason why it is only context.';
comment on column yoke.messages.trace is 'In a monologue: who spoke, or what a model step saw and cost.';

create table yoke.message_relations (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  message_id uuid not null,
  relation_type text not null check (relation_type in ('reply', 'edit', 'reaction', 'mirror')),
  target_message_id uuid not null,
  created_at timestamptz not null default yoke_private.now(),
  primary key (id, tenant_id),
  unique (message_id, relation_type, target_message_id, tenant_id),
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade,
  foreign key (target_message_id, tenant_id) references yoke.messages on delete cascade
);
create index message_relations_target on yoke.message_relations (target_message_id);
comment on table yoke.message_relations is 'A message''s link to the one it replies to, edits, reacts to or mirrors.';

create table yoke_private.client_msg_ids (
  tenant_id text not null,
  conversation_id uuid not null,
  author text not null, -- an actor's id, or 'system'
  client_msg_id text not null,
  message_id uuid not null,
  primary key (conversation_id, author, client_msg_id, tenant_id),
  foreign key (conversation_id, tenant_id) references yoke.conversations on delete cascade
);

-- A message on its way into yoke_private.append.
create type yoke_private.new_message as (
  tenant_id text,
  conversation_id uuid,
  body jsonb,
  type text,
  author_participant_id uuid,
  branch_id uuid,
  relations jsonb,
  source_message_id uuid,
  turn_id uuid,
  in_monologue boolean,
  gate text,
  trace jsonb
);
