-- How many passages have any of these terms. Up to 64 are counted. Fingerprints are spread evenly, so beyond that the
-- 64th lowest says how densely they lie, to within about an eighth.
create or replace function yoke_private.passage_count(p_terms bigint[]) returns float8
language plpgsql stable as $$
begin
  return (
    select case when count(*) < 64 then count(*) else greatest(64, 63 * 2 ^ 63 / max(lowest.fingerprint)) end
    from (
      select distinct p.fingerprint
      from unnest(p_terms) t (term), generate_series(0, 2) r (tier), lateral (
        select p.fingerprint from yoke_private.postings p where p.term = t.term and p.tier = r.tier
        order by p.fingerprint limit 64
      ) p
      order by p.fingerprint limit 64
    ) lowest
  );
end $$;
