create or replace function yoke.agent_create(tenant_id text, name text, config jsonb default null)
returns setof yoke.actors rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  config := case when config <> 'null' then yoke_private.check_config(tenant_id, name, config) end;
  with instance as (
    insert into yoke.actor_instances as i (tenant_id, actor_id, name, config)
    values (
      yoke_private.check_name('tenant_id', tenant_id), yoke_private.new_id(), yoke_private.check_name('name', name),
      config
    )
    on conflict do nothing returning i.id, i.actor_id
  )
  insert into yoke.actors (id, tenant_id, is_agent, metadata)
  select i.actor_id, tenant_id, true, jsonb_build_object('name', name, 'actorInstanceId', i.id) from instance i;
  if not found and config is not null then
    update yoke.actor_instances i set config = config, version = i.version + 1
    where i.name = name and i.tenant_id = tenant_id and i.config is distinct from config;
  end if;
  return query select * from yoke.actors a
    where a.id = (select i.actor_id from yoke.actor_instances i where i.name = name and i.tenant_id = tenant_id);
end $$;

comment on function yoke.agent_create is
  'Creates the tenant''s agent of this name, or returns it. A config replaces the stored one, and null keeps it. '
  'A config that is known to be wrong, or that sets a locked field, is refused with the field''s name.';
call yoke_private.allow('app', 'yoke.agent_create');
call yoke_private.pin_plans('yoke.agent_create');
