call yoke_private.declare_table(
  'yoke_private.outputs',
  p_on_erase => $$
    delete from yoke_private.outputs o where o.message_id = any (scope.message_ids);
  $$,
  p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
