create or replace function yoke.tenant_backlog(tenant_id text)
returns table (stage text, pending integer, set_aside integer, oldest_at timestamptz)
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select w.stage, count(*)::integer, (count(*) filter (where w.set_aside))::integer, min(w.created_at)
  from yoke_private.pending_work w where w.tenant_id = tenant_backlog.tenant_id
  group by w.stage order by w.stage
$$;

comment on function yoke.tenant_backlog is 'One tenant''s share of yoke.backlog.';
call yoke_private.allow('app', 'yoke.tenant_backlog');
