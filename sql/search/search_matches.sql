-- Whether a message matches a query, judged from its text.
create or replace function yoke_private.search_matches(p_body jsonb, p_terms yoke_private.search_term[]) returns boolean
language plpgsql immutable as $$
declare
  v_text text := ' ' || yoke_private.search_split(yoke_private.search_text(p_body)) || ' ';
begin
  return exists (
    select from unnest(p_terms) t group by t.alternative
    having bool_and(t.negated <> exists (select from unnest(t.forms) form where strpos(v_text, ' ' || form || ' ') > 0))
  );
end $$;
