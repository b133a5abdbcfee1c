-- The words with which a question names someone, by any part of their name. Null if it does not.
create or replace function yoke_private.question_names(p_split_question text, p_name text) returns text[]
language plpgsql immutable as $$
begin
  return (
    select string_to_array(string_agg(words, ' '), ' ')
    from string_to_table(left(p_name, 100), ' ') part, btrim(yoke_private.search_split(part)) words
    where strpos(' ' || p_split_question || ' ', ' ' || words || ' ') > 0
      and ts_lexize('pg_catalog.english_stem', words) <> '{}'
  );
end $$;
