create or replace function yoke_private.postings_follow() returns trigger
language plpgsql as $$
declare
  v_passage record;
begin
  if tg_op = 'INSERT' then
    insert into yoke_private.postings (term, fingerprint, tier, weight)
    select w.term, p.fingerprint, yoke_private.posting_tier(w.weight), w.weight
    from changed p, unnest(p.terms, p.weights) w (term, weight);
  else
    for v_passage in select p.fingerprint, p.terms from changed p loop
      delete from yoke_private.postings o
      where o.term = any (v_passage.terms) and o.tier = any ('{0, 1, 2}') and o.fingerprint = v_passage.fingerprint;
    end loop;
  end if;
  return null;
end $$;

call yoke_private.pin_plans('yoke_private.postings_follow');

create or replace trigger postings_add after insert on yoke_private.passages referencing new table as changed
for each statement execute function yoke_private.postings_follow();
create or replace trigger postings_delete after delete on yoke_private.passages referencing old table as changed
for each statement execute function yoke_private.postings_follow();
