-- Those of a question's words that these collections have, rarest first, each with the terms of its forms.
-- Rarity is BM25's, and goes by these collections alone.
create or replace function yoke_private.sought_words(p_tenant_id text, p_collections text[], p_question text)
returns table (terms bigint[], rarity float8)
language plpgsql stable rows 6 as $$
declare
  v_total float8 := yoke_private.passage_count(array(
    select yoke_private.fingerprint(p_tenant_id, c, '') from unnest(p_collections) c
  ));
begin
  return query
    select known.terms, ln((v_total + 1) / (least(yoke_private.passage_count(known.terms), v_total) + 0.5))
    from (
      select w.forms from yoke_private.question_words(p_question) w
      union all
      (select distinct array[pair] from unnest(yoke_private.syllable_pairs(yoke_private.search_split(p_question))) pair
        order by 1 limit 64)
    ) word, lateral (
      select array_agg(t.term) as terms
      from unnest(p_collections) c, unnest(word.forms) form, yoke_private.fingerprint(p_tenant_id, c, form) t (term),
        lateral (select from yoke_private.postings p where p.term = t.term limit 1) is_known
    ) known
    where known.terms is not null
    order by 2 desc, word.forms;
end $$;
