-- Words that are each in too many messages may be in few together. Given the share of messages that has each, this
-- picks the smallest sets of them that should have at most `p_max_hits`, as far as the index can afford to look.
create or replace function yoke_private.recall_combinations(
  p_words integer[], p_rates float8[], p_size bigint, p_max_hits integer
) returns setof integer[]
language plpgsql immutable as $$
begin
  return query
  with recursive rarest as (
    select w as word, p_rates[w] as rate, row_number() over (order by p_rates[w], w) as place
    from unnest(p_words) w order by 3 limit 5
  ), sets (words, place, hits, entries) as (
    -- The index goes through the entries of a set's rarest word, and skips through those of the others.
    select array[r.word], r.place, r.rate * p_size, r.rate * p_size from rarest r
    union all
    select s.words || r.word, r.place, s.hits * r.rate, s.entries from sets s join rarest r on r.place > s.place
    where s.hits > p_max_hits or cardinality(s.words) = 1
  )
  select s.words from (
    select s.words, row_number() over best as place, sum(s.entries) over best as entries from sets s
    where cardinality(s.words) > 1 and (s.hits <= p_max_hits or cardinality(s.words) = least(cardinality(p_words), 5))
    window best as (order by cardinality(s.words), s.hits, s.words)
  ) s
  where s.place <= 6 and s.entries <= 30000;
end $$;
