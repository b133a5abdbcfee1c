create or replace function yoke.document_delete(tenant_id text, collection text, key text) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_name('tenant_id', tenant_id), yoke_private.check_name('collection', collection),
    yoke_private.check_name('key', key);
  delete from yoke_private.documents d where d.tenant_id = tenant_id and d.collection = collection and d.key = key;
  return found;
end $$;

comment on function yoke.document_delete is
  'Deletes a document with its passages, and says whether there was one. Citations of it stay.';
call yoke_private.allow('app', 'yoke.document_delete');
call yoke_private.pin_plans('yoke.document_delete');
