create or replace function yoke.delivery_retry(tenant_id text, delivery_id uuid) returns setof yoke.deliveries rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_status text;
begin
  select d.status into v_status from yoke_private.deliveries d
  where d.id = delivery_id and d.tenant_id = tenant_id for update;
  if not found then
    raise exception 'delivery % was not found', delivery_id using errcode = 'YK404';
  elsif v_status = 'failed' then
    update yoke_private.deliveries d
    set status = 'pending', position = default, run_at = yoke_private.now(), queued_at = yoke_private.now(),
      failures = 0, finished_at = null
    where d.id = delivery_id;
  elsif v_status = 'pending' then
    update yoke_private.deliveries d set run_at = yoke_private.now() where d.id = delivery_id;
  else
    raise exception 'delivery % is %: only a failed or pending one can be retried', delivery_id, v_status
      using errcode = 'YK409';
  end if;
  perform yoke_private.wake('delivery');
  return query select * from yoke.deliveries d where d.id = delivery_id;
end $$;

comment on function yoke.delivery_retry is
  'Queues a failed delivery again, behind its conversation''s others and from the piece where it stopped. '
  'A pending one is tried now instead of at its retry_at.';
call yoke_private.allow('app', 'yoke.delivery_retry');
call yoke_private.pin_plans('yoke.delivery_retry');
