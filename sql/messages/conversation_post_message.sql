create or replace function yoke.conversation_post_message(
  tenant_id text, conversation_id uuid, author_participant_id uuid, body jsonb,
  type text default 'message', relations jsonb default '[]', branch_id uuid default null
) returns setof yoke.messages rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_post record := yoke_private.accept_post(
    yoke_private.lock_conversation(tenant_id, conversation_id), author_participant_id, body, type, relations, branch_id,
    v_member
  );
begin
  if (v_post.repeated).id is not null then
    return next v_post.repeated;
  else
    return next (yoke_private.append(array[v_post.accepted]))[1];
  end if;
end $$;

comment on function yoke.conversation_post_message is
  'Posts a message in the caller''s transaction, and holds the conversation until that commits. '
  'A null author is the system. A repeated meta.clientMsgId returns the first message.';
call yoke_private.allow('member', 'yoke.conversation_post_message');
call yoke_private.pin_plans('yoke.conversation_post_message');
