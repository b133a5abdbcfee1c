-- A text as folded words, with one space between them and perhaps at either end. PostgreSQL's own parser costs every
-- post several times as much, hides the words inside tags, paths and addresses, and overflows on a long text.
create or replace function yoke_private.search_split(p_text text) returns text
language plpgsql immutable strict as $$
begin
  if octet_length(p_text) > length(p_text) then
    p_text := regexp_replace(p_text collate "C", '[' || yoke_private.search_signs() || ']+', ' ', 'g');
    if octet_length(p_text) > length(p_text) then
      p_text := yoke_private.search_fold(p_text);
      -- Each syllable counts as a word, and a longer word is found as a phrase. Korean does have spaces, so a
      -- middle dot keeps a phrase from running across one.
      if p_text collate "C" ~ '[\u0e00-\U0003ffff]' then
        p_text := regexp_replace(
          p_text collate "C", '([\uac00-\ud7a3])[\u0001-/:-@]+(?=[\uac00-\ud7a3])', E'\\1\u00b7', 'g'
        );
        p_text := regexp_replace(p_text collate "C", yoke_private.search_syllable(), ' \& ', 'g');
      end if;
    end if;
  end if;
  return regexp_replace(lower(p_text collate "C"), '[\u0001-/:-@[-`{-\u007f]+', ' ', 'g');
end $$;
