create or replace function yoke.tool_list_approvals(
  tenant_id text, conversation_id uuid default null, status text default null, before_id uuid default null,
  max_rows integer default 100
) returns setof yoke.approvals
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_statuses text[] := yoke_private.check_status(status, '{pending,approved,denied,expired,cancelled}');
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if v_member is not null then
    if conversation_id is not null then
      perform yoke_private.check_reader(tenant_id, conversation_id);
    end if;
    return query select *
      from yoke_private.requester_approvals(tenant_id, v_member, conversation_id, v_statuses, before_id, max_rows);
    return;
  elsif conversation_id is null then
    v_ids := array(
      select c.id from unnest(v_statuses) s (decision), lateral (
        select c.id from yoke_private.tool_calls c
        where c.decision = s.decision and c.tenant_id = tenant_id and c.id < before_id
        order by c.id desc limit max_rows
      ) c
      order by c.id desc limit max_rows
    );
  else
    v_ids := array(
      select c.id from unnest(yoke_private.with_children(array[conversation_id])) f (id),
      unnest(yoke_private.forum_joins(tenant_id, f.id)) j (id),
      unnest(v_statuses) s (decision), lateral (
        select c.id from yoke_private.tool_calls c
        where c.join_id = j.id and c.decision = s.decision and c.id < before_id
        order by c.id desc limit max_rows
      ) c
      order by c.id desc limit max_rows
    );
  end if;
  return query
    select a.*
    from unnest(v_ids) listed (id), lateral (select * from yoke.approvals a where a.id = listed.id limit 1) a
    order by a.id desc;
end $$;

comment on function yoke.tool_list_approvals is
  'A page of a tenant''s or a forum''s approvals, newest first. A forum''s include those of its children. '
  'A member gets only those that ask it.';
call yoke_private.allow('member', 'yoke.tool_list_approvals');
call yoke_private.pin_plans('yoke.tool_list_approvals');
