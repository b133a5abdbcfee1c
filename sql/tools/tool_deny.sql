create or replace function yoke.tool_deny(
  tenant_id text, call_id uuid, decided_by text default null, reason text default null
) returns setof yoke.approvals rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke_private.call_decide(
    tenant_id, call_id, 'denied', yoke_private.decider(tenant_id, call_id, decided_by), reason
  )
$$;

comment on function yoke.tool_deny is
  'Refuses a call in yoke.approvals, and records who decided. The model is given the reason. '
  'The app must give decided_by. A member decides only a call that asks it, and is recorded by its actor''s id.';
call yoke_private.allow('member', 'yoke.tool_deny');
call yoke_private.pin_plans('yoke.tool_deny');
