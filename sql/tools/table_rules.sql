call yoke_private.declare_table(
  'yoke_private.tools',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.tool_calls',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
