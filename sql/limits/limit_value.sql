-- The limit that holds in a tenant: its own, else the installation's, else the default.
create or replace function yoke_private.limit_value(p_tenant_id text, p_name text) returns integer
language plpgsql stable as $$
begin
  if not coalesce(yoke_private.limit_defaults() ? p_name, false) then
    raise exception 'name must be one of %',
      array_to_string(array(select jsonb_object_keys(yoke_private.limit_defaults()) order by 1), ', ')
      using errcode = 'YK400';
  end if;
  return coalesce(
    (select s.value from yoke_private.limit_settings s where s.tenant_id = p_tenant_id and s.name = p_name),
    (select s.value from yoke_private.limit_settings s where s.tenant_id = '' and s.name = p_name),
    (yoke_private.limit_defaults() -> p_name)::integer
  );
end $$;
