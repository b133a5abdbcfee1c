-- A row goes with its blob, from which it can be made again. A tenant's rows go last, since blobs are locked first.
call yoke_private.declare_table(
  'yoke_private.conversions', p_position => 910,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'none'
);
