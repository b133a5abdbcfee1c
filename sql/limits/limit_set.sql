create or replace function yoke.limit_set(name text, value integer, tenant_id text default null) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  tenant_id := case when tenant_id is null then '' else yoke_private.check_name('tenant_id', tenant_id) end;
  perform yoke_private.limit_value(tenant_id, name);
  if value < 1 then
    raise exception 'value must be at least 1' using errcode = 'YK400';
  elsif value is null then
    delete from yoke_private.limit_settings s where s.tenant_id = tenant_id and s.name = name;
  else
    insert into yoke_private.limit_settings values (tenant_id, name, value)
    on conflict on constraint limit_settings_pkey do update set value = excluded.value;
  end if;
end $$;

comment on function yoke.limit_set is
  'Changes a limit on each actor''s tokens, in one tenant or else for all that have none of their own. '
  'A null value takes the change back.';
call yoke_private.allow('app', 'yoke.limit_set');
