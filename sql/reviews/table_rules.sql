call yoke_private.declare_table(
  'yoke_private.reviews',
  p_on_erase => $$
    -- A held reply may repeat anything that its turn has read or written, and so may a reason.
    perform yoke_private.turn_stop(t, 'cancelled', null, null)
    from yoke_private.reviews r, yoke_private.live_turn_by_id(r.turn_id) t
    where r.turn_id = any (scope.turn_ids) and r.verdict = 'hold' and r.outcome is null;
    update yoke_private.reviews r set reason = '(erased)'
    where r.turn_id = any (scope.turn_ids) and r.reason is not null;
    update yoke.messages m set trace = m.trace - 'sentText' - 'feedback'
    where m.id = any (scope.message_ids) and m.trace ?| '{sentText, feedback}';
  $$,
  p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
