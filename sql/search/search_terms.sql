-- Reads web search syntax: words, "a phrase", -without and `or`. Words that signs join, as in an address, are a phrase.
create or replace function yoke_private.search_terms(p_query text) returns yoke_private.search_term[]
language plpgsql stable as $$
declare
  v_token text;
  v_words text;
  v_alternative integer := 1;
  v_terms yoke_private.search_term[];
begin
  if p_query is null or p_query !~ '\S' then
    raise exception 'query must not be blank' using errcode = 'YK400';
  elsif length(p_query) > 500 then
    raise exception 'query is % characters long; the limit is 500', length(p_query) using errcode = 'YK413';
  end if;
  for v_token in
    select (regexp_matches(
      regexp_replace(p_query collate "C", '[\u201c-\u201e\uff02]', '"', 'g'),
      '-?"[^"]*"?|[^\s\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"]+', 'g'
    ))[1]
  loop
    v_words := btrim(yoke_private.search_split(v_token));
    if v_token ~* '^or$' then
      v_alternative := v_alternative + 1;
    elsif v_words <> '' then
      v_terms := v_terms || (
        v_alternative, v_token ~ '^-[^-]',
        case when v_token like '%"%' then array[v_words] else yoke_private.search_forms(v_words) end
      )::yoke_private.search_term;
    end if;
  end loop;
  return v_terms;
end $$;
