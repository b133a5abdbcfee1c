create or replace function yoke.tenant_workers(tenant_id text)
returns table (id uuid, running_turns integer, listening boolean, started_at timestamptz, seen_at timestamptz)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select w.id, (
    select count(*) from yoke_private.live_turns t
    where t.worker_id = w.id and t.status = 'running' and t.tenant_id = tenant_workers.tenant_id
  )::integer, w.listening, w.started_at, w.seen_at
  from yoke.workers w order by w.started_at
$$;

comment on function yoke.tenant_workers is
  'yoke.workers as a tenant may see it: without hosts, and counting only its own turns.';
call yoke_private.allow('app', 'yoke.tenant_workers');
