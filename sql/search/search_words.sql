-- What the index holds for a message. A tsvector takes 1 MiB, which is room for the words of any body but not for
-- their positions as well. to_tsvector always adds those, so a long text goes through it in chunks.
create or replace function yoke_private.search_words(p_body jsonb) returns tsvector
language plpgsql immutable cost 1000 as $$
declare
  v_text text := yoke_private.search_text(p_body);
begin
  if octet_length(v_text) <= 200000 then
    return to_tsvector('yoke_private.words', yoke_private.search_plain(v_text));
  end if;
  return array_to_tsvector(array(select unnest(tsvector_to_array(chunk)) from yoke_private.search_chunks(v_text, 100, 0) chunk));
end $$;
