create or replace function yoke.limit_track_streams(open_ids uuid[], closed_ids uuid[]) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  -- A row that is locked is being deleted.
  delete from yoke_private.limit_streams s where s.id = any (array(
    select l.id from yoke_private.limit_streams l where l.id = any (closed_ids) for update skip locked
  ));
  update yoke_private.limit_streams s set renewed_at = yoke_private.clock() where s.id = any (array(
    select l.id from yoke_private.limit_streams l where l.id = any (open_ids) for update skip locked
  ));
end $$;

comment on function yoke.limit_track_streams is
  'Says which of a server''s streams are still open, and which have closed. '
  'One that is not named for 30 seconds lapses.';
call yoke_private.allow('app', 'yoke.limit_track_streams');
call yoke_private.pin_plans('yoke.limit_track_streams');
