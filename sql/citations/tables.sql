create table yoke.citations (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  conversation_id uuid not null,
  message_id uuid not null,
  number integer not null,
  collection text not null,
  key text not null,
  title text not null,
  url text,
  headings text[] not null,
  text text not null,
  result_message_id uuid not null,
  created_at timestamptz not null default yoke_private.now(),
  primary key (id, tenant_id)
);
create index citations_in_forum on yoke.citations (conversation_id, id);
create index citations_of_message on yoke.citations (message_id);
create index citations_of_result on yoke.citations (result_message_id);
comment on table yoke.citations is
  'The passages that replies cite, as the agent read them. A later change of a document leaves them as they are.';
comment on column yoke.citations.message_id is 'The reply, in the forum.';
comment on column yoke.citations.number is 'The n of [n] in the reply. The passages of one document share it.';
comment on column yoke.citations.result_message_id is 'The result of search_documents, in the monologue.';

alter table yoke.citations enable row level security;
create policy visible on yoke.citations for select using (
  (select has_function_privilege('yoke_private.app_level()'::regprocedure, 'execute')
     and current_setting('yoke.level', true) is distinct from 'member')
  or conversation_id in (select yoke_private.member_conversations())
);
call yoke_private.allow('member', 'yoke.citations');
