-- Each two syllables that stand side by side in what search_split gave. One alone is too common to find a passage by.
create or replace function yoke_private.syllable_pairs(p_split text) returns text[]
language plpgsql immutable as $$
begin
  if octet_length(p_split) = length(p_split) then
    return '{}';
  end if;
  return array(
    select s.pair from (
      select w.syllable || lead(w.syllable) over (order by w.place) from (
        select case when t.word collate "C" ~ yoke_private.search_syllable() then t.word end, t.place
        from string_to_table(p_split, ' ') with ordinality t (word, place)
      ) w (syllable, place)
    ) s (pair)
    where s.pair is not null
  );
end $$;
