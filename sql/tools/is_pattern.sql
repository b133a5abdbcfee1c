-- Whether JavaScript can read this regular expression, as far as its brackets and groups tell. PostgreSQL's own
-- dialect is another one, so trying it here would refuse good patterns.
create or replace function yoke_private.is_pattern(p_pattern text) returns boolean
language plpgsql immutable as $$
declare
  -- Each escape and each class becomes a letter, and each group opens with a bare parenthesis.
  v_bare text := regexp_replace(regexp_replace(regexp_replace(
    p_pattern, '\\.', 'x', 'g'), '\[[^]]*\]', 'x', 'g'), '\(\?([=!]|<[=!]|<[^>]+>|[ims-]*:)', '(', 'g');
begin
  return v_bare !~ '[[\\]|(^|[(|])[*+?]|[*+?][*+]' and (
    select coalesce(min(depth) >= 0 and sum(step) = 0, true)
    from (
      select s.step, sum(s.step) over (order by c.position) as depth
      from string_to_table(regexp_replace(v_bare, '[^()]', '', 'g'), null) with ordinality c (mark, position),
        lateral (select case c.mark when '(' then 1 else -1 end) s (step)
    ) nesting
  );
end $$;
