call yoke_private.declare_table(
  'yoke_private.declined_turns',
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.declined_turns d where d.join_id = any (scope.join_ids);
  $$,
  p_on_tenant_delete => 'by_tenant_id',
  p_export => 'none'
);
