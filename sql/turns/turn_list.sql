create or replace function yoke.turn_list(
  tenant_id text, conversation_id uuid default null, status text default null, before_id uuid default null,
  max_rows integer default 100
) returns setof yoke.turns
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_statuses text[] := yoke_private.check_status(status, '{queued,running,waiting,done,failed,cancelled}');
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is not null then
    v_ids := array(
      select t.id from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) j (id), lateral (
        select t.id from yoke_private.live_turns t
        where t.monologue_id = (select own.monologue_id from yoke_private.joins own where own.id = j.id)
        union all (
          select t.id from yoke_private.ended_turns t
          where v_statuses && '{done,failed,cancelled}' and t.join_id = j.id and t.id < before_id
            and t.status = any (v_statuses)
          order by t.id desc limit max_rows
        )
      ) t
    );
  elsif status in ('failed', 'cancelled') then
    v_ids := array(
      select t.id from yoke_private.ended_turns t
      where t.tenant_id = tenant_id and t.status = status and t.status <> 'done' and t.id < before_id
      order by t.id desc limit max_rows
    );
  elsif status <> 'done' then
    v_ids := array(
      select t.id from yoke_private.live_turns t
      where t.tenant_id = tenant_id and t.status = status and not t.only_chores and t.id < before_id
      order by t.id desc limit max_rows
    );
  else
    -- An index of every turn by tenant would slow each one down.
    raise exception 'name a conversation, or a status other than done' using errcode = 'YK400';
  end if;
  -- `offset 0` finds the listed turns first, where the order would walk every turn by id.
  return query select * from (select * from yoke.turns t where t.id = any (v_ids) offset 0) t
    where t.id < before_id and t.status = any (v_statuses) order by t.id desc limit max_rows;
end $$;

comment on function yoke.turn_list is
  'A page of turns, newest first: those of a forum, or a tenant''s with any one status but done.';
call yoke_private.allow('app', 'yoke.turn_list');
call yoke_private.pin_plans('yoke.turn_list');
