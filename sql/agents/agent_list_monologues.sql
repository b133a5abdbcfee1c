create or replace function yoke.agent_list_monologues(
  tenant_id text, conversation_id uuid, before_id uuid default null, max_rows integer default 100
) returns setof yoke.monologues
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.find_conversation(tenant_id, conversation_id);
  -- `offset 0` finds the forum's few monologues first, where the order would walk every conversation by id.
  return query select * from (select * from yoke.monologues m where m.conversation_id = conversation_id offset 0) m
    where m.id < yoke_private.page_before(before_id) order by m.id desc limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.agent_list_monologues is
  'A page of a forum''s monologues, newest first.';
call yoke_private.allow('app', 'yoke.agent_list_monologues');
call yoke_private.pin_plans('yoke.agent_list_monologues');
