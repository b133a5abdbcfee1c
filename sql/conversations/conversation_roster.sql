create or replace function yoke.conversation_roster(
  tenant_id text, conversation_id uuid, include_left boolean default false, actor_id uuid default null,
  after_id uuid default null, max_rows integer default 100
) returns setof yoke.roster
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  after_id := yoke_private.page_after(after_id);
  max_rows := yoke_private.check_page(max_rows);
  if actor_id is null then
    return query select * from yoke.roster p
      where p.conversation_id = conversation_id and p.id > after_id and (include_left or p.left_at is null)
      order by p.id limit max_rows;
  else
    -- `offset 0` finds the actor's few stints first, where the order would walk all of the conversation's.
    return query select * from (
      select * from yoke.roster p where p.actor_id = actor_id and p.conversation_id = conversation_id offset 0
    ) p
      where p.id > after_id and (include_left or p.left_at is null)
      order by p.id limit max_rows;
  end if;
end $$;

comment on function yoke.conversation_roster is
  'A page of a conversation''s stints with their actors'' names, oldest first.';
call yoke_private.allow('member', 'yoke.conversation_roster');
call yoke_private.pin_plans('yoke.conversation_roster');
