call yoke_private.declare_table(
  'yoke_private.blob_uses', p_position => 650,
  p_on_erase => $$
    with unused as (
      delete from yoke_private.blob_uses u where u.message_id = any (scope.message_ids) returning u.blob_id
    )
    select scope.blob_ids || array_agg(u.blob_id) into scope.blob_ids from unused u;
  $$,
  p_on_forum_delete => $$
    -- The rows go with their messages.
    scope.blob_ids := scope.blob_ids || array(
      select distinct u.blob_id from yoke.messages m join yoke_private.blob_uses u on u.message_id = m.id
      where m.conversation_id = any (scope.conversation_ids)
    );
  $$,
  p_on_tenant_delete => 'with_forums',
  p_export => 'by_tenant_id'
);

-- Last, when every other table has said which blobs it lets go of.
call yoke_private.declare_table(
  'yoke.blobs', p_position => 900,
  p_on_erase => $$
    perform yoke_private.blobs_release(scope.blob_ids);
  $$,
  p_on_forum_delete => $$
    perform yoke_private.blobs_release(scope.blob_ids);
  $$,
  p_on_tenant_delete => 'by_tenant_id',
  p_export => 'by_tenant_id'
);

-- A deleted tenant's paths stay until their bytes are gone.
call yoke_private.declare_table(
  'yoke_private.blob_trash',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);

call yoke_private.declare_table(
  'yoke_private.blob_storage',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);
