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
    for v_passage in select p.fingerprint, p.terms, p.weights from changed p loop
      -- One lookup for each posting, whatever the statistics say.
      delete from yoke_private.postings where ctid = any (array(
        select (
          select o.ctid from yoke_private.postings o
          where o.term = w.term and o.tier = yoke_private.posting_tier(w.weight)
            and o.fingerprint = v_passage.fingerprint
        )
        from unnest(v_passage.terms, v_passage.weights) w (term, weight)
      ));
    end loop;
  end if;
  return null;
end $$;

call yoke_private.pin_plans('yoke_private.postings_follow');

create or replace trigger postings_add after insert on yoke_private.passages referencing new table as changed
for each statement execute function yoke_private.postings_follow();
create or replace trigger postings_delete after delete on yoke_private.passages referencing old table as changed
for each statement execute function yoke_private.postings_follow();
