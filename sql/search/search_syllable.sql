-- A pattern for the least piece of a script in which spaces do not show where a word ends: a Chinese, Japanese or
-- Korean character, or a Thai, Lao, Burmese or Khmer letter with the vowels and marks that belong to it.
create or replace function yoke_private.search_syllable() returns text
language sql immutable as $$
  select '[\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff]'
    '|[\u0e40-\u0e44\u0ec0-\u0ec4]?[\u0e01-\u0e2e\u0e46\u0e81-\u0eae\u1000-\u102a\u1780-\u17b3]'
    '[\u0e30-\u0e3a\u0e45\u0e47-\u0e4e\u0eb0-\u0ebd\u0ec8-\u0ecd\u102b-\u103e\u17b4-\u17d3]*'
$$;
