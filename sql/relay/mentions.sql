-- Whether the text or a caption holds @name as a whole word, in any spelling that search takes for the same.
create or replace function yoke_private.mentions(p_body jsonb, p_name text) returns boolean
language plpgsql immutable as $$
declare
  -- A word ends at a sign, or at any syllable of a script without spaces. A dot or a dash may join two words.
  v_edge constant text := '[\u0002-,/:-?[-^`{-\u007f' || yoke_private.search_signs() || ']|'
    || yoke_private.search_syllable();
  v_text text := yoke_private.search_text(p_body);
begin
  if v_text collate "C" !~ '[@\uff20\ufe6b]' then
    return false;
  end if;
  -- The name becomes a control character, so that one compiled pattern serves every agent.
  v_text := replace(
    replace(yoke_private.search_fold(v_text), E'\u0001', ' '), '@' || yoke_private.search_fold(p_name), E'\u0001'
  );
  return (' ' || v_text || '  ') collate "C" ~ (
    '(?:[.-]|' || v_edge || ')\u0001(?:[.-]{2}|[.-]?(?:[@\u0001]|' || v_edge || '))'
  );
end $$;
