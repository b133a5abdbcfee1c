create or replace function yoke.conversation_list_messages(
  tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid default null,
  after_seq bigint default null, before_seq bigint default null, max_rows integer default 100
) returns setof yoke.messages
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  max_rows := yoke_private.check_page(coalesce(max_rows, 100));
  perform yoke_private.check_viewer(tenant_id, conversation_id, viewer_actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  if after_seq is null then
    return query select * from yoke_private.timeline_last(conversation_id, branch_id, before_seq, max_rows) m
      order by m.seq;
  else
    return query select * from yoke_private.timeline_first(conversation_id, branch_id, after_seq, before_seq, max_rows);
  end if;
end $$;

comment on function yoke.conversation_list_messages is
  'A page of the transcript in seq order, for an active participant: the latest page, unless after_seq is given.';
call yoke_private.allow('member', 'yoke.conversation_list_messages');
call yoke_private.pin_plans('yoke.conversation_list_messages');
