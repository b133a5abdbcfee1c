-- Splits a text into passages of whole paragraphs, none of which crosses a heading.
--
-- Whether a passage ends after a paragraph goes by that paragraph: it is long, or it is one of the third that their
-- hash picks. Filling each passage to the brim would let one edit move every later end, and so replace every later row.
create or replace function yoke_private.text_passages(p_text text) returns table (headings text[], passage text)
language plpgsql immutable as $$
declare
  v_max_bytes constant integer := 1500;
  v_long_bytes constant integer := 400;
  v_next record;
  v_section integer;
  v_has_ended boolean;
begin
  for v_next in
    select b.section, b.headings, p.piece
    from yoke_private.text_blocks(p_text) b, yoke_private.text_pieces(b.block, v_max_bytes) p (piece)
    where p.piece ~ '\S'
  loop
    if v_has_ended or v_next.section <> v_section
      or octet_length(passage) + 2 + octet_length(v_next.piece) > v_max_bytes then
      return next;
      passage := null;
    end if;
    v_section := v_next.section;
    headings := v_next.headings;
    passage := concat_ws(E'\n\n', passage, v_next.piece);
    -- A paragraph that ends in a colon leads into the next.
    v_has_ended := octet_length(passage) >= v_long_bytes and v_next.piece not like '%:'
      and (octet_length(v_next.piece) >= v_long_bytes or hashtext(v_next.piece collate "C") % 3 = 0);
  end loop;
  if passage is not null then
    return next;
  end if;
end $$;
