-- What an index holds for a text: its words, without positions.
create or replace function yoke_private.search_vector(p_text text) returns tsvector
language plpgsql immutable strict cost 1000 as $$
declare
  v_text text := yoke_private.search_split(p_text);
begin
  if octet_length(v_text) < 2047 then
    return array_to_tsvector(array_remove(string_to_array(v_text, ' '), ''));
  end if;
  -- A tsvector takes words under 2047 bytes, and 1 MiB of them. That is room for any body, unless folding has
  -- lengthened it, as it does a few letters: then the longest words are left out.
  return array_to_tsvector(array(
    select sized.word from (
      select d.word, sum(octet_length(d.word)) over (order by octet_length(d.word) rows unbounded preceding) as total
      from (
        select distinct word collate "C"
        from string_to_table(v_text, ' ') word where octet_length(word) between 1 and 2046
      ) d
    ) sized
    where sized.total < 1048576
  ));
end $$;
