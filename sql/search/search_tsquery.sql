-- A query as the index can answer it. It has no positions, so a phrase asks only for its words,
-- and a negated phrase asks for nothing: no word is an underscore.
create or replace function yoke_private.search_tsquery(p_terms yoke_private.search_term[]) returns tsquery
language sql stable as $$
  select string_agg(a.terms, ' | ')::tsquery from (
    select string_agg(case when t.negated then '!' else '' end || case
      when t.negated and t.forms[1] like '% %' then '_'
      else (
        select '(' || string_agg(replace(quote_literal(form), ' ', ''' & '''), ' | ') || ')' from unnest(t.forms) form
      )
    end, ' & ')
    from unnest(p_terms) t group by t.alternative
  ) a (terms)
$$;
