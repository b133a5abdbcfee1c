-- A bridge's subscription is the operator's, even when it serves one tenant.
call yoke_private.declare_table(
  'yoke_private.subscriptions', p_position => 300,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.subscriptions s where s.only_conversation_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => $$
    delete from yoke_private.subscriptions s where s.only_tenant_id = scope.tenant_id and s.kind = 'pull';
  $$,
  p_export => $$
    t.only_tenant_id = $1 and t.kind = 'pull'
  $$
);

call yoke_private.declare_table(
  'yoke_private.unpulled_events', p_position => 310,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.unpulled_events e where e.conversation_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.deliveries', p_position => 320,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.deliveries d where d.conversation_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);
