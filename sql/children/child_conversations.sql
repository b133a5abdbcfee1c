create or replace view yoke.child_conversations as
select c.id, c.tenant_id, c.parent_id, c.root_id, c.key from yoke_private.children c;

comment on view yoke.child_conversations is
  'The rows of yoke.conversations that belong to another conversation, such as a sub-agent''s work.';
comment on column yoke.child_conversations.root_id is 'The forum at the top of its parents.';
comment on column yoke.child_conversations.key is 'Unique within its parent. In yoke.conversations a child has no key.';
call yoke_private.allow('app', 'yoke.child_conversations');
