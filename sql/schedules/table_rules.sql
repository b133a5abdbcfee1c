call yoke_private.declare_table(
  'yoke_private.schedules', p_position => 250,
  p_on_erase => $$
    -- A follow-up's prompt is the input of the call that scheduled it.
    delete from yoke_private.schedules s
    where s.id = any (array(select c.id from yoke_private.tool_calls c where c.message_id = any (scope.message_ids)));
  $$,
  p_on_forum_delete => 'cascade',
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.follow_ups',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
