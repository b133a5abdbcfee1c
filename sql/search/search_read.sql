-- Judges a message by its text, and adds the time that took to what the search has spent on reading.
create or replace function yoke_private.search_read(
  p_body jsonb, p_terms yoke_private.search_term[], inout p_spent interval, out p_is_match boolean
)
language plpgsql stable as $$
declare
  v_began timestamptz := yoke_private.stopwatch();
begin
  -- A short page would look like the last one, so a search that cannot finish is refused.
  if p_spent > interval '2 seconds' then
    raise exception 'the search has read text for 2 seconds, which is the limit: add a rarer word, or narrow it'
      using errcode = 'YK413';
  end if;
  p_is_match := yoke_private.search_matches(p_body, p_terms);
  p_spent := p_spent + (yoke_private.stopwatch() - v_began);
end $$;
