-- A query's words and quoted phrases as they were typed, each with any minus sign before it.
create or replace function yoke_private.search_tokens(p_query text) returns text[]
language plpgsql immutable as $$
begin
  if p_query is null or p_query !~ '\S' then
    raise exception 'query must not be blank' using errcode = 'YK400';
  elsif length(p_query) > 500 then
    raise exception 'query is % characters long; the limit is 500', length(p_query) using errcode = 'YK413';
  end if;
  return array(select (regexp_matches(
    regexp_replace(p_query collate "C", '[\u201c-\u201e\uff02]', '"', 'g'),
    '-?"[^"]*"?|[^\s\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"]+', 'g'
  ))[1]);
end $$;
