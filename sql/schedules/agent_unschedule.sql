create or replace function yoke.agent_unschedule(tenant_id text, schedule_id uuid) returns setof yoke.schedules rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query
    with removed as (
      delete from yoke_private.schedules s where s.id = schedule_id and s.tenant_id = tenant_id returning s.id
    )
    select v.* from yoke.schedules v where v.id = schedule_id and exists (select from removed);
  if not found then
    raise exception 'schedule % was not found: it may have fired or been removed', schedule_id using errcode = 'YK404';
  end if;
end $$;

comment on function yoke.agent_unschedule is
  'Removes a timer of yoke.schedules, and returns it. A firing that has happened keeps its turn.';
call yoke_private.allow('app', 'yoke.agent_unschedule');
call yoke_private.pin_plans('yoke.agent_unschedule');
