-- Deletes the oldest rows that are past retention. True if there may be more.
create or replace function yoke_private.stream_prune(p_max integer default 2000, p_skip integer default 0)
returns boolean
language plpgsql as $$
declare
  v_before timestamptz := yoke_private.now() - (select s.stream_retention from yoke_private.settings s);
  v_deleted integer;
begin
  delete from yoke.stream s where s.id = any (array(
    select s.id from yoke.stream s
    where s.id = any (array(select oldest.id from yoke.stream oldest order by oldest.id offset p_skip limit p_max))
      and s.created_at < v_before
    for update skip locked
  ));
  get diagnostics v_deleted = row_count;
  return v_deleted = p_max;
end $$;

call yoke_private.pin_plans('yoke_private.stream_prune');
