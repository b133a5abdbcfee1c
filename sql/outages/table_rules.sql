call yoke_private.declare_table(
  'yoke_private.gates',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.gate_calls',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.gate_seconds',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.gate_waits',
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.gate_waits w where w.join_id = any (scope.join_ids);
  $$,
  p_on_tenant_delete => 'by_tenant_id',
  p_export => 'none'
);
