-- A word and its English inflections, so that "refund" finds "refunded". Done to the query, it costs posts nothing.
create or replace function yoke_private.search_forms(p_word text) returns text[]
language sql stable as $$
  select array(
    select p_word
    union
    select form
    from unnest(ts_lexize('pg_catalog.english_stem', p_word)) stem,
      unnest(array[p_word, stem, left(stem, -1), stem || right(stem, 1)]) base,
      unnest('{"",s,e,es,ed,ing,y,ying}'::text[]) ending,
      lateral (select base || ending) f (form)
    where p_word ~ '^[a-z]+$' and ts_lexize('pg_catalog.english_stem', form) = array[stem]
  )
$$;
