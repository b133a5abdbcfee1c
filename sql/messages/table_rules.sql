-- Erased messages are kept, as the tombstones that yoke_private.erase makes before it applies any rule.
call yoke_private.declare_table(
  'yoke.messages', p_position => 700,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke.messages m where m.conversation_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke.message_relations',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.client_msg_ids',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
