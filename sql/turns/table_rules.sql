call yoke_private.declare_table(
  'yoke_private.live_turns', p_position => 200,
  p_on_erase => $$
    -- A turn cannot go on without its calls, or with nothing left to answer.
    perform yoke_private.turn_stop(t, 'cancelled', null, null) from yoke_private.live_turns t
    where t.id = any (scope.turn_ids) and (
      exists (
        select from yoke_private.tool_calls c
        where c.turn_id = t.id and c.status <> 'done' and c.message_id = any (scope.message_ids)
      )
      or not yoke_private.turn_has_input(t.id, t.monologue_id)
    );
    -- A provider's error can quote the input.
    update yoke_private.live_turns t set error = '(erased)' where t.id = any (scope.turn_ids) and t.error is not null;
  $$,
  p_on_forum_delete => $$
    delete from yoke_private.live_turns t where t.monologue_id = any (scope.conversation_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.ended_turns', p_position => 210,
  p_on_erase => $$
    update yoke_private.ended_turns t set error = '(erased)' where t.id = any (scope.turn_ids) and t.error is not null;
  $$,
  p_on_forum_delete => $$
    delete from yoke_private.ended_turns t where t.join_id = any (scope.join_ids);
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);
