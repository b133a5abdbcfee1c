call yoke_private.declare_table(
  'yoke_private.handoffs',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.transfers',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
