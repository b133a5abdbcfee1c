create or replace function yoke.citation_list(
  tenant_id text, conversation_id uuid, message_id uuid default null, after_id uuid default null,
  max_rows integer default 100
) returns setof yoke.citations
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  after_id := yoke_private.page_after(after_id);
  max_rows := yoke_private.check_page(max_rows);
  if message_id is null then
    return query select * from yoke.citations c where c.conversation_id = conversation_id and c.id > after_id
      order by c.id limit max_rows;
  else
    -- `offset 0` starts from the reply's few rows, and not from all of the forum's.
    return query select * from (select * from yoke.citations c where c.message_id = message_id offset 0) c
      where c.conversation_id = conversation_id and c.id > after_id order by c.id limit max_rows;
  end if;
end $$;

comment on function yoke.citation_list is 'A page of the passages that a forum''s replies cite, or one reply does.';
call yoke_private.allow('member', 'yoke.citation_list');
call yoke_private.pin_plans('yoke.citation_list');
