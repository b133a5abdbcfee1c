-- The collections that a search names, each once, or else all of the tenant's.
create or replace function yoke_private.searched_collections(p_tenant_id text, p_named text[]) returns text[]
language plpgsql stable as $$
declare
  v_collections text[] := coalesce(p_named, array(
    -- One step in the index for each collection, however many documents it has.
    with recursive walk (collection) as (
      select ''
      union all
      select next.collection from walk w, lateral (
        select d.collection from yoke_private.documents d
        where d.tenant_id = p_tenant_id and d.collection > w.collection order by d.collection limit 1
      ) next
    )
    select w.collection from walk w offset 1 limit 1001
  ));
begin
  if cardinality(v_collections) > 1000 then
    raise exception 'a search may cover at most 1000 collections: name those that it needs' using errcode = 'YK413';
  end if;
  return array(select distinct yoke_private.check_name('a collection', c) from unnest(v_collections) c);
end $$;
