create or replace function yoke.conversation_recall(
  tenant_id text, viewer_actor_id uuid, query text, conversation_id uuid default null, max_rows integer default 10,
  branch_id uuid default null
) returns setof yoke.messages
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query select m.* from yoke_private.recall_rank(
    tenant_id, viewer_actor_id, query, conversation_id, branch_id, null,
    yoke_private.check_page(coalesce(max_rows, 10)),
    p_time_zone => yoke_private.time_zone_of(tenant_id, viewer_actor_id)
  ) with ordinality r, yoke_private.message_by_id(r.id) m
  order by r.ordinality;
end $$;

comment on function yoke.conversation_recall is
  'The messages that best answer a question in plain words, best first: in one timeline of a forum, or else in all '
  'the forums where the viewer is active.';
call yoke_private.allow('member', 'yoke.conversation_recall');
call yoke_private.pin_plans('yoke.conversation_recall');
