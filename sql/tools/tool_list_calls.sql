create or replace function yoke.tool_list_calls(
  tenant_id text, conversation_id uuid default null, turn_id uuid default null, before_id uuid default null,
  max_rows integer default 100
) returns setof yoke.tool_calls
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  if num_nonnulls(conversation_id, turn_id) <> 1 then
    raise exception 'name either a conversation or a turn' using errcode = 'YK400';
  end if;
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if turn_id is not null then
    perform yoke_private.find_turn(tenant_id, turn_id);
    v_ids := array(select c.id from yoke_private.tool_calls c where c.turn_id = turn_id);
  else
    v_ids := array(
      select c.id from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) j (id), lateral (
        select c.id from yoke_private.tool_calls c where c.join_id = j.id and c.id < before_id
        order by c.id desc limit max_rows
      ) c
    );
  end if;
  v_ids := array(select id from unnest(v_ids) id where id < before_id order by id desc limit max_rows);
  return query select * from yoke.tool_calls c where c.id = any (v_ids) order by c.id desc;
end $$;

comment on function yoke.tool_list_calls is
  'A page of the tool calls of a forum or of a turn, newest first.';
call yoke_private.allow('app', 'yoke.tool_list_calls');
call yoke_private.pin_plans('yoke.tool_list_calls');
