-- Divides a question into the text that ranks messages, and a search query that they must match: its quoted phrases
-- and its -words. A lone quote, a negative number and a phrase that `or` joins to a plain word demand nothing.
create or replace function yoke_private.question_parts(p_question text, out wanted text, out filter text)
language plpgsql immutable as $$
declare
  v_tokens text[] collate "C" := yoke_private.search_tokens(p_question);
  v_phrase constant text := '^".+"$';
begin
  select coalesce(string_agg(t.token, ' ' order by t.n) filter (where not t.is_negated), ''),
    string_agg(t.token, ' ' order by t.n) filter (where t.is_negated or t.is_demanded)
  into wanted, filter
  from (
    select token, n, token ~ '^-[^-0-9]' as is_negated, case
      when token ~* '^or$' then v_tokens[n - 1] ~ v_phrase and v_tokens[n + 1] ~ v_phrase
      else token ~ v_phrase and (v_tokens[n - 1] ~* '^or$' and v_tokens[n - 2] !~ v_phrase) is not true
        and (v_tokens[n + 1] ~* '^or$' and v_tokens[n + 2] !~ v_phrase) is not true
    end as is_demanded
    from unnest(v_tokens) with ordinality u (token, n)
  ) t;
end $$;
