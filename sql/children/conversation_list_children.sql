create or replace function yoke.conversation_list_children(
  tenant_id text, parent_id uuid, before_id uuid default null, max_rows integer default 100
) returns setof yoke.conversations
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.find_conversation(tenant_id, parent_id);
  return query select r.* from (
    select c.id from yoke_private.children c
    where c.parent_id = parent_id and c.id < yoke_private.page_before(before_id)
    order by c.id desc limit yoke_private.check_page(max_rows)
  ) page, yoke_private.child_row(page.id) r
  order by page.id desc;
end $$;

comment on function yoke.conversation_list_children is 'A page of a conversation''s own children, newest first.';
call yoke_private.allow('app', 'yoke.conversation_list_children');
call yoke_private.pin_plans('yoke.conversation_list_children');
