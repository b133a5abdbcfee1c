create or replace function yoke.conversation_list(
  tenant_id text, actor_id uuid default null, key text default null, before_id uuid default null,
  max_rows integer default 100
) returns setof yoke.conversations
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
begin
  if v_member <> actor_id then
    raise exception 'a member can list only its own conversations' using errcode = 'YK403';
  end if;
  actor_id := coalesce(actor_id, v_member);
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if key is not null then
    return query select * from (
      -- `limit 1` keeps the lookup on the key's index, whatever the outer conditions suggest.
      select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id limit 1
    ) c
      where c.id < before_id and (actor_id is null or yoke_private.is_active(tenant_id, c.id, actor_id));
  elsif actor_id is not null then
    return query
      select c.*
      -- conversation_by_id makes the actor's stints drive the join, with one lookup for each.
      from yoke.participants p, yoke_private.conversation_by_id(p.conversation_id) c
      where p.actor_id = actor_id and p.conversation_id < before_id and p.tenant_id = tenant_id and p.left_at is null
        and c.join_id is null and (select k.id from yoke_private.child_by_id(c.id) k) is null
      order by p.conversation_id desc limit max_rows;
  else
    return query select * from yoke.conversations c
      where c.tenant_id = tenant_id and c.join_id is null and c.id < before_id
        and (select k.id from yoke_private.child_by_id(c.id) k) is null
      order by c.id desc limit max_rows;
  end if;
end $$;

comment on function yoke.conversation_list is
  'A page of forums, newest first: all of them, those that an actor is in, or the one with a key. '
  'A member sees only its own.';
call yoke_private.allow('member', 'yoke.conversation_list');
call yoke_private.pin_plans('yoke.conversation_list');
