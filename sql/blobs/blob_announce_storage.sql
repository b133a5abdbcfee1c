create or replace function yoke.blob_announce_storage(marker text) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  insert into yoke_private.blob_storage as s (id) values (marker)
  on conflict (singleton) do update set id = excluded.id where s.id is distinct from excluded.id
$$;

comment on function yoke.blob_announce_storage is
  'The HTTP server calls this with the id that it keeps in its blob storage. A worker that reads another id there '
  'leaves work on the files that it lacks to other workers. Null withdraws the announcement.';
call yoke_private.allow('app', 'yoke.blob_announce_storage');
