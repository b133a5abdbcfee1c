call yoke_private.declare_table(
  'yoke_private.limit_settings',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.limit_rates', p_position => 870,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.limit_streams', p_position => 880,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'none'
);
