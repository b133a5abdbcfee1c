create or replace function yoke.delivery_list(
  tenant_id text, conversation_id uuid default null, before_id uuid default null, max_rows integer default 100
) returns setof yoke.deliveries
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is null then
    v_ids := array(
      select d.id from yoke_private.deliveries d
      where d.tenant_id = tenant_id and d.status = 'failed' and d.id < before_id
      order by d.id desc limit max_rows
    );
  else
    perform yoke_private.find_conversation(tenant_id, conversation_id);
    v_ids := array(
      -- `offset 0` finds the conversation's deliveries first, where the order would walk everyone's by id.
      select d.id from (select d.id from yoke_private.deliveries d where d.conversation_id = conversation_id offset 0) d
      where d.id < before_id order by d.id desc limit max_rows
    );
  end if;
  return query select * from yoke.deliveries d where d.id = any (v_ids) order by d.id desc;
end $$;

comment on function yoke.delivery_list is
  'A page of deliveries, newest first: all of one conversation''s, or else those of a tenant that have failed.';
call yoke_private.allow('app', 'yoke.delivery_list');
call yoke_private.pin_plans('yoke.delivery_list');
