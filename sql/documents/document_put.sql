create or replace function yoke.document_put(
  tenant_id text, collection text, key text, title text, body text, url text default null
) returns setof yoke.documents rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_document yoke_private.documents;
begin
  -- A trigger passes on whatever its row holds, and an article without a title or a body is no reason to fail.
  title := coalesce(title, '');
  body := coalesce(body, '');
  url := nullif(url, '');
  perform yoke_private.check_name('tenant_id', tenant_id), yoke_private.check_name('collection', collection),
    yoke_private.check_name('key', key), yoke_private.check_size('title', title, 1000),
    yoke_private.check_size('body', body, 1048576), yoke_private.check_size('url', url, 2048);

  -- This locks the row even if it changes nothing, so two puts of one document take turns.
  insert into yoke_private.documents as d (tenant_id, collection, key, title, url, size_bytes, body_sha256)
  values (tenant_id, collection, key, title, url, octet_length(body), sha256(convert_to(body, 'UTF8')))
  on conflict on constraint documents_key do update set
    title = excluded.title, url = excluded.url, size_bytes = excluded.size_bytes, body_sha256 = excluded.body_sha256,
    updated_at = excluded.updated_at
  where (d.title, d.url, d.body_sha256) is distinct from (excluded.title, excluded.url, excluded.body_sha256)
  returning d.* into v_document;
  if found then
    perform yoke_private.passages_replace(v_document, case when body ~ '\S' then body else title end);
  end if;
  return query
    select * from yoke.documents d where d.tenant_id = tenant_id and d.collection = collection and d.key = key;
end $$;

comment on function yoke.document_put is
  'Stores Markdown or plain text as passages, in place of any document that has this collection and key.';
call yoke_private.allow('app', 'yoke.document_put');
call yoke_private.pin_plans('yoke.document_put');
