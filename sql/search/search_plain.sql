-- A text as lower-case words between spaces. PostgreSQL's own parser costs every post several times as much,
-- hides the words inside tags, paths and addresses, and overflows on a long text.
create or replace function yoke_private.search_plain(p_text text) returns text
language plpgsql immutable as $$
begin
  if octet_length(p_text) > length(p_text) then
    -- Spaces, punctuation, symbols and emoji, by number so that no locale has a say.
    p_text := regexp_replace(
      p_text,
      '[\u0080-\u00bf\u060c\u061f\u0964\u2000-\u2bff\u3000-\u303f'
      '\ufe00-\ufe0f\ufeff-\uff0f\uff1a-\uff20\U0001f000-\U0001faff]+',
      ' ', 'g'
    );
    -- Chinese and Japanese have no spaces, so each character is a word, and a longer word is found as a phrase.
    p_text := regexp_replace(p_text, '[\u3040-\u30ff\u3400-\u9fff]', ' \& ', 'g');
  end if;
  return regexp_replace(lower(p_text), '[\u0001-\u001f!-/:-@[-`{-\u007f]+', ' ', 'g');
end $$;
