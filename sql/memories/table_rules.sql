call yoke_private.declare_table(
  'yoke_private.memory_sources',
  p_on_erase => $$
    perform yoke_private.memories_withdraw(array(
      select s from yoke_private.memory_sources s where s.message_id = any (scope.message_ids)
    ));
  $$,
  p_on_forum_delete => $$
    perform yoke_private.memories_withdraw(array(
      select s from yoke_private.memory_sources s where s.conversation_id = any (scope.conversation_ids)
    ));
  $$,
  p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

-- The rules above delete the memories that had a source.
call yoke_private.declare_table(
  'yoke.memories', p_position => 760,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.memory_owners', p_position => 750,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);
