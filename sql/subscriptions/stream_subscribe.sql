create or replace function yoke.stream_subscribe(
  name text, types text[] default null, tenant_id text default null, conversation_id uuid default null,
  include_monologues boolean default false
) returns setof yoke.subscriptions rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.subscribe(name, 'pull', types, tenant_id, conversation_id, include_monologues);
  return query select * from yoke.subscriptions s where s.name = name;
end $$;

comment on function yoke.stream_subscribe is
  'Queues matching stream rows for stream_pull from now on. A null filter matches all. '
  'Subscribing again replaces the filters and keeps the queue.';
call yoke_private.allow('app', 'yoke.stream_subscribe');
