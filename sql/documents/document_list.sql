create or replace function yoke.document_list(
  tenant_id text, collection text default null, after_id uuid default null, max_rows integer default 100
) returns setof yoke.documents
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  after_id := yoke_private.page_after(after_id);
  max_rows := yoke_private.check_page(max_rows);
  if collection is null then
    return query select * from yoke.documents d where d.tenant_id = tenant_id and d.id > after_id
      order by d.id limit max_rows;
  else
    return query select * from yoke.documents d
      where d.tenant_id = tenant_id and d.collection = collection and d.id > after_id order by d.id limit max_rows;
  end if;
end $$;

comment on function yoke.document_list is 'A page of a tenant''s or a collection''s documents, oldest first.';
call yoke_private.allow('app', 'yoke.document_list');
call yoke_private.pin_plans('yoke.document_list');
