-- Before the turns, while all that a result needs is still there.
call yoke_private.declare_table(
  'yoke_private.delegations', p_position => 100,
  p_on_erase => 'keep',
  p_on_forum_delete => $$
    -- A parent that stays has been locked too, and is told.
    declare
      v_results jsonb;
    begin
      with gone as (
        delete from yoke_private.delegations d where d.child_id = any (scope.forum_ids) returning d.*
      )
      select jsonb_agg(jsonb_build_object(
        'callId', d.call_id, 'isError', true,
        'output', 'The agent''s conversation was deleted before it answered. What it had done may have taken effect.'
      )) into v_results
      from gone d where d.is_open and d.parent_id not in (select unnest(scope.forum_ids));
      perform yoke_private.calls_finish(v_results);
    end;
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.due_delegations',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
