-- Refuses a stored config that is known to be wrong. The database knows a config file only while its worker runs.
create or replace function yoke_private.check_config(p_tenant_id text, p_name text, p_config jsonb) returns jsonb
language plpgsql stable as $$
declare
  v_fault text := yoke_private.setting_fault(
    yoke_private.config_schema(), yoke_private.check_object('config', p_config), 'config'
  );
begin
  if v_fault is null then
    with fleet as (
      select w.agents, w.tools from yoke_private.workers w
      where coalesce(w.only_tenant_id, p_tenant_id) = p_tenant_id
        and w.seen_at > yoke_private.now() - interval '10 seconds'
    )
    select coalesce(
      (
        select format('config.%s is locked by the config file: leave it out', f.key)
        from fleet w, jsonb_object_keys(p_config) f (key)
        where yoke_private.file_entry(w.agents, p_name) -> 'locked' ? f.key limit 1
      ),
      (
        select format(
          'config.tools lists the unknown tool "%s": first call tool_define, or start a worker whose file has it',
          unknown.name
        )
        from (
          select jsonb_array_elements_text(p_config -> 'tools')
          except select unnest(w.tools) from fleet w
          except select t.name from yoke_private.tools_for(p_tenant_id) t
        ) unknown (name)
        where exists (select from fleet) order by unknown.name limit 1
      )
    ) into v_fault;
  end if;
  if v_fault is not null then
    raise exception '%', v_fault using errcode = 'YK400';
  end if;
  return p_config;
end $$;
