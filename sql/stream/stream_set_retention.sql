create or replace function yoke.stream_set_retention(retention interval) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if retention is null or retention not between interval '0' and interval '1000 years' then
    raise exception 'retention must be between zero and 1000 years' using errcode = 'YK400';
  end if;
  update yoke_private.settings set stream_retention = retention where singleton;
end $$;

comment on function yoke.stream_set_retention is
  'Sets how long stream rows are kept; the default is 7 days. Messages are never pruned.';
call yoke_private.allow('owner', 'yoke.stream_set_retention');
