-- Deletes a batch of the conversions whose time is up.
create or replace function yoke_private.conversions_prune() returns void
language plpgsql as $$
begin
  delete from yoke_private.conversions c where c.ctid = any (array(
    select old.ctid from yoke_private.conversions old where old.expires_at <= yoke_private.now()
    order by old.expires_at limit 1000 for update skip locked
  ));
end $$;
