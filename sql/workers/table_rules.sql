call yoke_private.declare_table(
  'yoke_private.workers',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.uptime',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);
