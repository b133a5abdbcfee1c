create or replace function yoke.set_aside_retry(tenant_id text, id bigint) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_row yoke_private.outbox := yoke_private.lock_set_aside(tenant_id, id);
begin
  update yoke_private.outbox o set retry_at = yoke_private.now() where o.stage = v_row.stage and o.id = v_row.id;
  perform yoke_private.wake(v_row.stage);
end $$;

comment on function yoke.set_aside_retry is 'Tries a row of yoke.set_aside again now, instead of at its retry_at.';
call yoke_private.allow('app', 'yoke.set_aside_retry');
call yoke_private.pin_plans('yoke.set_aside_retry');
