-- Both go after the agents: see yoke_private.apply_usage. Neither holds anything that was said.
call yoke_private.declare_table(
  'yoke_private.usage', p_position => 850,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.usage_days', p_position => 850,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);
