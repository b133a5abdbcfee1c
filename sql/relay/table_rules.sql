call yoke_private.declare_table(
  'yoke_private.outbox', p_position => 100,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    -- `is true` makes it one pass with a hash, where a join would compare every row with every id.
    delete from yoke_private.outbox o where (o.join_id in (select unnest(scope.join_ids))) is true;
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);
