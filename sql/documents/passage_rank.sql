-- The passages that best fit a question's words, best first. Its work has the same bound at any size.
create or replace function yoke_private.passage_rank(
  p_tenant_id text, p_collections text[], p_question text, p_max_rows integer
) returns table (id uuid, score float8)
language plpgsql stable as $$
begin
  return query
  with words as materialized (
    select * from yoke_private.sought_words(p_tenant_id, p_collections, p_question) with ordinality
  ),
  -- 1. Read postings until the budget is spent: the rarest word's first, and each word's strongest first. Lists that
  -- are cut short are cut in the same order, so they still have passages in common.
  postings as (
    select w.ordinality, w.rarity, p.fingerprint, p.weight from words w, lateral (
      select p.* from generate_series(0, 2) r (tier), lateral (
        select p.* from unnest(w.terms) t (term), lateral (
          select p.fingerprint, p.weight from yoke_private.postings p where p.term = t.term and p.tier = r.tier
          order by p.fingerprint offset 0
        ) p
        offset 0
      ) p
      limit 4000
    ) p
    limit 8000
  ),
  -- 2. Keep the passages that look best by those.
  candidates as (
    select p.fingerprint from postings p group by p.fingerprint
    order by sum(p.rarity * p.weight) desc, p.fingerprint limit 150 + 2 * p_max_rows
  )
  -- 3. Score them by all the words. A word counts once, in its strongest form.
  select p.id, (
    select sum(w.rarity * (select max(p.weights[array_position(p.terms, t)]) from unnest(w.terms) t)) / 1000
    from words w
  ) as score
  from candidates c, lateral (
    select * from yoke_private.passages p where p.fingerprint = c.fingerprint and p.tenant_id = p_tenant_id limit 1
  ) p
  order by 2 desc, p.ordinal, p.fingerprint limit p_max_rows;
end $$;
