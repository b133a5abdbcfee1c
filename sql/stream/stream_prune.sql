-- Deletes the oldest rows that are past retention. True if there may be more.
create or replace function yoke_private.stream_prune() returns boolean
language plpgsql as $$
declare
  v_before timestamptz := yoke_private.now() - (select s.stream_retention from yoke_private.settings s);
  v_deleted integer;
begin
  delete from yoke.stream s where s.id = any (array(
    select s.id from yoke.stream s
    where s.id = any (array(select oldest.id from yoke.stream oldest order by oldest.id limit 2000))
      and s.created_at < v_before
    for update skip locked
  ));
  get diagnostics v_deleted = row_count;
  return v_deleted = 2000;
end $$;

call yoke_private.pin_plans('yoke_private.stream_prune');
