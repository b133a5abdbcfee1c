-- Reads web search syntax: words, "a phrase", -without and `or`. Words that signs join, as in an address, are a phrase.
create or replace function yoke_private.search_terms(p_query text) returns yoke_private.search_term[]
language plpgsql stable as $$
declare
  v_token text;
  v_words text;
  v_alternative integer := 1;
  v_terms yoke_private.search_term[];
begin
  foreach v_token in array yoke_private.search_tokens(p_query) loop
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
