-- Whether a message matches a query, phrases included. A tsvector keeps 256 positions for a word, so each term
-- is looked for in chunks. Web search syntax gives only alternatives, each a list of terms that may be negated.
create or replace function yoke_private.search_matches(p_body jsonb, p_query tsquery) returns boolean
language plpgsql immutable cost 1000 as $$
declare
  v_text text := yoke_private.search_text(p_body);
  v_chunks tsvector[];
begin
  if octet_length(v_text) <= 500 then
    return yoke_private.search_words(p_body) @@ p_query;
  end if;
  v_chunks := array(select yoke_private.search_chunks(v_text, 200, 50));
  return exists (
    select from string_to_table(p_query::text, ' | ') alternative
    where (
      select bool_and(case when term ^@ '!' then term::tsquery @@ all (v_chunks) else term::tsquery @@ any (v_chunks) end)
      from string_to_table(alternative, ' & ') term
    )
  );
end $$;
