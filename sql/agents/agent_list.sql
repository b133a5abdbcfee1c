create or replace function yoke.agent_list(tenant_id text, after_id uuid default null, max_rows integer default 100)
returns setof yoke.actor_instances
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query select * from yoke.actor_instances i
    where i.tenant_id = tenant_id and i.id > yoke_private.page_after(after_id)
    order by i.id limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.agent_list is
  'A page of a tenant''s agents with their stored configs, oldest first.';
call yoke_private.allow('app', 'yoke.agent_list');
call yoke_private.pin_plans('yoke.agent_list');
