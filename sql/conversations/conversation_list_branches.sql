create or replace function yoke.conversation_list_branches(
  tenant_id text, conversation_id uuid, after_id uuid default null, max_rows integer default 100
) returns setof yoke.branches
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  return query select * from yoke.branches b
    where b.conversation_id = conversation_id and b.id > yoke_private.page_after(after_id)
    order by b.id limit yoke_private.check_page(max_rows);
end $$;

comment on function yoke.conversation_list_branches is
  'A page of a conversation''s branches, oldest first.';
call yoke_private.allow('member', 'yoke.conversation_list_branches');
call yoke_private.pin_plans('yoke.conversation_list_branches');
