create or replace function yoke.reply_list_held(
  tenant_id text, conversation_id uuid default null, before_id uuid default null, max_rows integer default 100
) returns setof yoke.held_replies
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is null then
    v_ids := array(
      select r.id from yoke_private.reviews r
      where r.tenant_id = tenant_id and r.due_at is not null and r.id < before_id
      order by r.id desc limit max_rows
    );
  else
    -- A held reply is the latest step of a live turn.
    v_ids := array(
      select r.id
      from unnest(yoke_private.with_children(array[conversation_id])) f (id),
        unnest(yoke_private.forum_joins(tenant_id, f.id)) listed (id), yoke_private.join_by_id(listed.id) j,
        lateral (select * from yoke_private.live_turns t where t.monologue_id = j.monologue_id limit 1) t,
        lateral (select * from yoke_private.reviews r where r.turn_id = t.id and r.step = t.steps limit 1) r
      where r.due_at is not null and r.id < before_id
      order by r.id desc limit max_rows
    );
  end if;
  return query
    select h.*
    from unnest(v_ids) listed (id), lateral (select * from yoke.held_replies h where h.id = listed.id limit 1) h
    order by h.id desc;
end $$;

comment on function yoke.reply_list_held is
  'A page of the held replies of a tenant, or of a forum and its children, newest first.';
call yoke_private.allow('app', 'yoke.reply_list_held');
call yoke_private.pin_plans('yoke.reply_list_held');
