-- One spelling for all the ways to write a text: whatever its case, accents, width or normal form, and whatever the
-- database's locale. Indexes hold what this returns, so a change here needs them built again.
create or replace function yoke_private.search_fold(p_text text) returns text
language plpgsql immutable strict as $$
declare
  v_zero integer;
begin
  if octet_length(p_text) = length(p_text) then
    return lower(p_text collate "C");
  end if;
  -- Normalising sorts each run of marks in quadratic time. U+034F ends a run, and means nothing else.
  if octet_length(p_text) > 1000 then
    p_text := regexp_replace(p_text collate "C", '[^\u0001-\u007f]{100}', E'\\&\u034f', 'g');
  end if;
  -- Accents, Hebrew and Arabic vowel points, and invisible characters go. Other marks are part of the spelling.
  p_text := regexp_replace(
    lower(normalize(p_text, nfkd) collate "und-x-icu") collate "C",
    '[\u00ad\u0300-\u034e\u0350-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\u200c\u200d\u2060]+', '', 'g'
  );
  -- Most Latin and Cyrillic text needs nothing more.
  if p_text collate "C" !~ '[\u00df\u00e6\u0153\u00f8\u0142\u0111\u0127\u0131\u03c2\u034f\u0649-\U0010ffff]' then
    return p_text;
  end if;
  p_text := replace(normalize(p_text, nfc), E'\u034f', '');
  -- Unicode does not take these apart, but people type others for them: the sharp s, ligatures, letters with a stroke,
  -- the dotless i, the final sigma, and the Persian forms of yeh and kaf.
  if p_text collate "C" ~ '[\u00df\u00e6\u0153\u00f8\u0142\u0111\u0127\u0131\u03c2\u0649\u06a9\u06cc]' then
    p_text := translate(
      replace(replace(replace(p_text, E'\u00df', 'ss'), E'\u00e6', 'ae'), E'\u0153', 'oe'),
      E'\u00f8\u0142\u0111\u0127\u0131\u03c2\u0649\u06a9\u06cc', E'oldhi\u03c3\u064a\u0643\u064a'
    );
  end if;
  -- Arabic, Persian, Devanagari and Thai digits, each from its zero.
  if p_text collate "C" ~ '[\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\u0e50-\u0e59]' then
    foreach v_zero in array array[x'660', x'6f0', x'966', x'e50']::integer[] loop
      for v_digit in 0..9 loop
        p_text := replace(p_text, chr(v_zero + v_digit), v_digit::text);
      end loop;
    end loop;
  end if;
  return p_text;
end $$;
