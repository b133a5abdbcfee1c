-- Cuts a text into pieces of at most so many bytes: after a sentence, or else a line, or else a word.
-- It goes by bytes, since finding the nth character of a text takes as long as reading up to there.
create or replace function yoke_private.text_pieces(p_text text, p_max_bytes integer) returns setof text
language plpgsql immutable as $$
declare
  v_bytes bytea := convert_to(p_text, 'UTF8');
  v_start integer := 0;
  v_end integer;
  v_piece text;
  v_cut text;
  v_pattern text;
begin
  while length(v_bytes) - v_start > p_max_bytes loop
    v_end := v_start + p_max_bytes;
    -- Not within a character.
    while get_byte(v_bytes, v_end) >> 6 = 2 loop
      v_end := v_end - 1;
    end loop;
    v_piece := convert_from(substr(v_bytes, v_start + 1, v_end - v_start), 'UTF8');
    foreach v_pattern in array array['^.*(?:[^0-9][.!?\u061f\u0964]\s|[\u3002\uff01\uff1f])', '^.*\n', '^.*\s'] loop
      v_cut := substring(v_piece from v_pattern);
      if octet_length(v_cut) >= p_max_bytes / 2 then
        v_piece := v_cut;
        exit;
      end if;
    end loop;
    v_start := v_start + octet_length(v_piece);
    return next btrim(v_piece, E' \n');
  end loop;
  return next convert_from(substr(v_bytes, v_start + 1), 'UTF8');
end $$;
