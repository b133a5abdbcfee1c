-- The words of a text with their positions, p_size words at a time. Each chunk also has the first p_overlap of the next.
create or replace function yoke_private.search_chunks(p_text text, p_size integer, p_overlap integer) returns setof tsvector
language sql immutable as $$
  select to_tsvector('yoke_private.words', string_agg(t.token, ' ' order by t.position))
  from (
    select p.token, row_number() over () - 1 as position from ts_parse('default', yoke_private.search_plain(p_text)) p
    -- Type 12 is what lies between words, and PostgreSQL cannot index a longer word.
    where p.tokid <> 12 and octet_length(p.token) < 2047
  ) t, generate_series(greatest(t.position - p_overlap, 0) / p_size, t.position / p_size) chunk
  group by chunk
$$;
