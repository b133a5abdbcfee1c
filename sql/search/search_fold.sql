-- One spelling for all the ways to write a text: whatever its case, accents, width or normal form, and whatever the
-- database's locale. Indexes hold what this returns, so a change here needs them built again.
create or replace function yoke_private.search_fold(p_text text) returns text
language plpgsql immutable strict as $$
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
  if octet_length(p_text) = length(p_text) then
    return p_text;
  end if;
  p_text := replace(normalize(p_text, nfc), E'\u034f', '');
  -- Letters and digits that Unicode does not take apart, but for which people type others.
  if p_text collate "C" ~ '[ßæœøłđħıς]' then
    p_text := translate(replace(replace(replace(p_text, 'ß', 'ss'), 'æ', 'ae'), 'œ', 'oe'), 'øłđħıς', 'oldhiσ');
  end if;
  if p_text collate "C" ~ '[\u0649\u06a9\u06cc]' then
    p_text := translate(p_text, E'\u0649\u06a9\u06cc', E'\u064a\u0643\u064a');
  end if;
  if p_text collate "C" ~ '[\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\u0e50-\u0e59]' then
    p_text := translate(p_text, '٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹०१२३४५६७८९๐๑๒๓๔๕๖๗๘๙', repeat('0123456789', 4));
  end if;
  return p_text;
end $$;
