-- Makes a locked document's passages those of this body. One that is still there keeps its row, and a repeat gets none.
create or replace function yoke_private.passages_replace(p_document yoke_private.documents, p_body text) returns void
language plpgsql as $$
declare
  v_passage record;
  v_fingerprint bigint;
  v_kept bigint[] := '{}';
  v_count integer;
begin
  for v_passage in select p.*, count(*) over () as total from yoke_private.text_passages(p_body) p loop
    if v_passage.total > 5000 then
      raise exception 'body has % passages; the limit is 5000', v_passage.total using errcode = 'YK413';
    end if;
    v_fingerprint := yoke_private.fingerprint(
      variadic array[p_document.collection, p_document.key, p_document.title, v_passage.passage] || v_passage.headings
    );
    continue when v_fingerprint = any (v_kept);
    v_kept := array_append(v_kept, v_fingerprint);
    v_count := cardinality(v_kept);

    if exists (
      select from yoke_private.passages p where p.fingerprint = v_fingerprint and p.tenant_id = p_document.tenant_id
    ) then
      update yoke_private.passages p set ordinal = v_count
      where p.fingerprint = v_fingerprint and p.tenant_id = p_document.tenant_id and p.ordinal <> v_count;
    else
      insert into yoke_private.passages (tenant_id, document_id, fingerprint, ordinal, headings, text, terms, weights)
      select p_document.tenant_id, p_document.id, v_fingerprint, v_count, v_passage.headings, v_passage.passage,
        array_agg(yoke_private.fingerprint(p_document.tenant_id, p_document.collection, w.word)), array_agg(w.weight)
      from yoke_private.passage_words(p_document.title, v_passage.headings, v_passage.passage) w;
    end if;
  end loop;
  delete from yoke_private.passages p where p.document_id = p_document.id and p.fingerprint <> all (v_kept);
end $$;
