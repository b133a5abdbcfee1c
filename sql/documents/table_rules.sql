call yoke_private.declare_table(
  'yoke_private.documents',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

-- Its rows are found through their documents, whose deletion takes them along.
call yoke_private.declare_table(
  'yoke_private.passages',
  p_on_erase => 'keep', p_on_forum_delete => 'keep',
  p_on_tenant_delete => $$
    delete from yoke_private.documents d where d.tenant_id = scope.tenant_id;
  $$,
  p_export => 't.document_id in (select d.id from yoke_private.documents d where d.tenant_id = $1)'
);

-- postings_follow adds and deletes its rows with their passages.
call yoke_private.declare_table(
  'yoke_private.postings',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);
