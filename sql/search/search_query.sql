-- Reads web search syntax. Words that signs join, as in an address, become a phrase; a leading hyphen still negates.
create or replace function yoke_private.search_query(p_query text) returns tsquery
language plpgsql immutable set client_min_messages = warning as $$
begin
  if p_query is null or p_query !~ '\S' then
    raise exception 'query must not be blank' using errcode = 'YK400';
  elsif length(p_query) > 500 then
    raise exception 'query is % characters long; the limit is 500', length(p_query) using errcode = 'YK413';
  end if;
  return websearch_to_tsquery('yoke_private.words', (
    select string_agg(yoke_private.search_plain(piece), '-')
    from regexp_split_to_table(translate(p_query, U&'\201C\201D\201E():!|', '""",,,,,'), '(?<!\S)-(?="?[[:alnum:]])') piece
  ));
end $$;
