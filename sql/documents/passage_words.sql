-- A passage's words, each with BM25's weight for it in thousandths. A word counts less each time that it is repeated,
-- less in a long passage, and more in the title or a heading. Length is set against a fixed 80 words and not against
-- an average, so that a weight depends on its own passage alone. Every passage has the empty word, which counts them.
create or replace function yoke_private.passage_words(p_title text, p_headings text[], p_text text)
returns table (word text, weight smallint)
language plpgsql immutable rows 80 as $$
declare
  v_text text := btrim(yoke_private.search_split(p_text));
  -- A scrap of a few words must not outrank a heading.
  v_each float8 := 1 / (0.25 + 0.75 * greatest(cardinality(string_to_array(v_text, ' ')), 20) / 80);
begin
  return query
    select w.word, (2200 * sum(field.worth) / (sum(field.worth) + 1.2))::smallint
    from (
      values (v_text, v_each), (yoke_private.search_split(p_title), 2),
        -- A first heading often only repeats the title.
        (yoke_private.search_split(array_to_string(array_remove(p_headings, p_title), ' ')), 3)
    ) field (split, worth),
      unnest(string_to_array(field.split, ' ') || yoke_private.syllable_pairs(field.split)) w (word)
    where w.word <> ''
    group by w.word
    union all
    select '', 0::smallint;
end $$;
