-- Neither table has a foreign key, so a row that was written as its forum went is left for the tenant to take.
call yoke_private.declare_table(
  'yoke_private.draft_chunks', p_position => 400,
  p_on_erase => $$
    -- The draft of a step that is over repeats that step's text.
    delete from yoke_private.draft_chunks d
    where d.turn_id = any (scope.turn_ids)
      and (select t.steps from yoke_private.live_turns t where t.id = d.turn_id) is distinct from d.steps;
  $$,
  p_on_forum_delete => $$
    delete from yoke_private.draft_chunks d where d.forum_id = any (scope.forum_ids);
  $$,
  p_on_tenant_delete => 'by_tenant_id',
  p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.watched_forums', p_position => 410,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    delete from yoke_private.watched_forums w where w.forum_id = any (scope.forum_ids);
  $$,
  p_on_tenant_delete => 'by_tenant_id',
  p_export => 'none'
);
