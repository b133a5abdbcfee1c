create or replace function yoke.access_confine(tenant_id text, actor_id uuid, function_name text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if not exists (
    select from yoke_private.access_rules r where r.object = 'yoke.' || function_name and r.level = 'member'
  ) then
    raise exception 'a member cannot call %', function_name using errcode = 'YK403';
  end if;
  if not exists (select from yoke.actors a where a.id = actor_id and a.tenant_id = access_confine.tenant_id) then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  perform set_config('yoke.level', 'member', true), set_config('yoke.tenant_id', tenant_id, true),
    set_config('yoke.actor_id', actor_id::text, true);
end $$;

comment on function yoke.access_confine is
  'Lets a trusted connection call one function for an actor: refuses a function that members may not call, and applies '
  'a member''s rules until the transaction ends.';
call yoke_private.allow('app', 'yoke.access_confine');
call yoke_private.pin_plans('yoke.access_confine');
