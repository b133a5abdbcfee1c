-- Before the live turns, by which its rows are found. The next review forgets those of turns that had ended.
call yoke_private.declare_table(
  'yoke_private.declined_turns', p_position => 190,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.declined_turns d where d.turn_id = any (array(
      select t.id from yoke_private.live_turns t where t.monologue_id = any (scope.conversation_ids)
    ));
  $$,
  p_on_tenant_delete => 'by_tenant_id',
  p_export => 'none'
);
