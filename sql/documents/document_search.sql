create or replace function yoke.document_search(
  tenant_id text, query text, collections text[] default null, max_rows integer default 10
) returns table (
  id uuid, document_id uuid, collection text, key text, title text, url text, ordinal integer, headings text[],
  text text, score float8
)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  if query is null or query !~ '\S' then
    raise exception 'query must not be blank' using errcode = 'YK400';
  end if;
  perform yoke_private.check_name('tenant_id', tenant_id), yoke_private.check_size('query', query, 4000);
  return query
    select p.id, p.document_id, p.collection, p.key, p.title, p.url, p.ordinal, p.headings, p.text, best.score
    from yoke_private.passage_rank(
      tenant_id, yoke_private.searched_collections(tenant_id, collections), query, yoke_private.check_page(max_rows)
    ) with ordinality best, lateral (select * from yoke.passages p where p.id = best.id limit 1) p
    order by best.ordinality;
end $$;

comment on function yoke.document_search is
  'The passages that best answer a question in plain words, best first, from these collections or else from all.';
call yoke_private.allow('app', 'yoke.document_search');
call yoke_private.pin_plans('yoke.document_search');
