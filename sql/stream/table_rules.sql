call yoke_private.declare_table(
  'yoke.stream', p_position => 600,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke.stream s where s.conversation_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.settings',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);
