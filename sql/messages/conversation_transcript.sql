create or replace function yoke.conversation_transcript(
  tenant_id text, conversation_id uuid, viewer_actor_id uuid default null, branch_id uuid default null,
  after_seq bigint default null, before_seq bigint default null, max_rows integer default 100
) returns setof yoke.linked_messages
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_message record;
  v_ids uuid[];
  v_bytes bigint := 0;
begin
  max_rows := yoke_private.check_page(max_rows);
  perform yoke_private.check_reader(tenant_id, conversation_id, viewer_actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  for v_message in
    select m.id, m.body
    from yoke_private.timeline_last(conversation_id, branch_id, before_seq, max_rows) m where after_seq is null
    union all
    select m.id, m.body from yoke_private.timeline_first(conversation_id, branch_id, after_seq, before_seq, max_rows) m
    where after_seq is not null
  loop
    v_ids := v_ids || v_message.id;
    v_bytes := v_bytes + octet_length(v_message.body::text);
    exit when v_bytes >= 4 * 1024 * 1024;
  end loop;
  return query select * from yoke.linked_messages m where m.id = any (v_ids) order by m.seq;
end $$;

comment on function yoke.conversation_transcript is
  'Like conversation_list_messages, but with relations, in pages that end early once they hold 4 MiB, and with no need '
  'for a viewer.';
call yoke_private.allow('member', 'yoke.conversation_transcript');
call yoke_private.pin_plans('yoke.conversation_transcript');
