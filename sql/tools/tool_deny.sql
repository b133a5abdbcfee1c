create or replace function yoke.tool_deny(tenant_id text, call_id uuid, decided_by text, reason text default null)
returns setof yoke.approvals rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke_private.call_decide(tenant_id, call_id, 'denied', decided_by, reason)
$$;

comment on function yoke.tool_deny is
  'Refuses a call in yoke.approvals, and records who decided. The model is given the reason.';
call yoke_private.allow('app', 'yoke.tool_deny');
