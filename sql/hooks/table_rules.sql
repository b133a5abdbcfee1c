call yoke_private.declare_table(
  'yoke_private.hooks',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);
