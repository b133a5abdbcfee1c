-- It has no foreign key, whose check would slow the deletion of every message.
call yoke_private.declare_table(
  'yoke.citations',
  p_on_erase => $$
    delete from yoke.citations c where c.message_id = any (scope.message_ids);
    delete from yoke.citations c where c.result_message_id = any (scope.message_ids);
    update yoke.messages m set trace = m.trace - 'citedText' - 'citations'
    where m.id = any (scope.message_ids) and m.trace ? 'citedText';
  $$,
  p_on_forum_delete => $$
    delete from yoke.citations c where c.conversation_id = any (scope.forum_ids);
  $$,
  p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
