call yoke_private.declare_table(
  'yoke.conversations', p_position => 710,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke.conversations c where c.id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke.participants',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke.branches',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke.actors', p_position => 800,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke.actor_instances', p_position => 850,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);
