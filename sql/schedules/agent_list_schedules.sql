create or replace function yoke.agent_list_schedules(
  tenant_id text, conversation_id uuid, after_id uuid default null, max_rows integer default 100
) returns setof yoke.schedules
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.find_conversation(tenant_id, conversation_id);
  return query select * from yoke.schedules s
    where s.conversation_id = conversation_id and (after_id is null or s.id > after_id)
    order by s.id limit yoke_private.check_page(coalesce(max_rows, 100));
end $$;

comment on function yoke.agent_list_schedules is 'A page of a forum''s timers, oldest first.';
call yoke_private.allow('app', 'yoke.agent_list_schedules');
call yoke_private.pin_plans('yoke.agent_list_schedules');
