-- The words of a question that are worth looking for, in its order, each once and with the forms that count as it.
-- English stop words are left out, unless there are no others. Of more than 32 words, the longest are kept.
create or replace function yoke_private.question_words(p_question text)
returns table (place integer, word text, forms text[], query tsquery)
language plpgsql stable rows 6 as $$
begin
  return query
  with said as (
    select w.word, w.place::integer, ts_lexize('pg_catalog.english_stem', w.word) as stem
    from string_to_table(btrim(yoke_private.search_split(p_question)), ' ') with ordinality w (word, place)
    where w.word <> E'\u00b7' and octet_length(w.word) between 1 and 2046
  ), kept as (
    select min(s.place) as place, (array_agg(s.word order by s.place))[1] as word, min(s.stem) as stem
    from said s where s.stem <> '{}' or not exists (select from said o where o.stem <> '{}')
    group by coalesce(s.stem[1], s.word) order by max(length(s.word)) desc, 1 limit 32
  )
  select k.place, k.word, f.forms, f.query
  from kept k, yoke_private.irregular_forms(k.word || k.stem) irregular, lateral (
    select array_agg(form), string_agg(quote_literal(form), ' | ')::tsquery from (
      select unnest(yoke_private.search_forms(k.word) || irregular)
      union
      select unnest(yoke_private.search_forms(irregular[1])) where irregular[1] <> k.word
    ) u (form)
  ) f (forms, query)
  order by k.place;
end $$;
