create or replace function yoke.conversation_post_messages(posts jsonb, wait boolean default false)
returns table (item integer, message yoke.messages, error_code text, error text)
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '1ms' as $$
declare
  v_post record;
  v_conversation yoke.conversations;
  v_checked record;
  v_deferred uuid[] := '{}';
  v_keys text[] := '{}';
  v_new_messages yoke_private.new_message[];
  v_items integer[];
begin
  if jsonb_array_length(yoke_private.check_type('posts', posts, 'array')) > 1000 then
    raise exception 'posts holds % entries; the limit is 1000', jsonb_array_length(posts) using errcode = 'YK413';
  end if;
  item := -1;
  for v_post in
    select p.*, p."conversationId" || (p.body #>> '{meta,clientMsgId}') as key from jsonb_to_recordset(posts) p (
      "tenantId" text, "conversationId" uuid, "authorParticipantId" uuid, body jsonb, type text, relations jsonb,
      "branchId" uuid, "asActorId" uuid
    )
  loop
    item := item + 1;
    if wait and item = 0 then
      perform yoke_private.await_conversation(v_post."conversationId");
    end if;
    select * into v_conversation from yoke.conversations c
    where c.id = v_post."conversationId" and c.tenant_id = v_post."tenantId" for no key update skip locked;
    begin
      if not found then
        perform yoke_private.find_conversation(v_post."tenantId", v_post."conversationId");
      end if;
      -- A clientMsgId that this batch has yet to store cannot be recognised, so its repeat waits for the next one.
      if v_conversation.id is null or v_conversation.id = any (v_deferred) or v_post.key = any (v_keys) then
        raise lock_not_available;
      end if;
      v_checked := yoke_private.accept_post(
        v_conversation, v_post."authorParticipantId", v_post.body, v_post.type, v_post.relations, v_post."branchId",
        v_post."asActorId"
      );
    exception
      when sqlstate 'YK000' then
        return query select item, null::yoke.messages, sqlstate, sqlerrm;
        continue;
      -- Also a blob or a mirror's source that an erasure holds.
      when lock_not_available then
        v_deferred := v_deferred || v_post."conversationId";
        return query select item, null::yoke.messages, sqlstate, 'the conversation is busy: send the post again';
        continue;
    end;
    if (v_checked.repeated).id is not null then
      return query select item, v_checked.repeated, null, null;
      continue;
    end if;
    v_new_messages := v_new_messages || v_checked.accepted;
    v_items := v_items || item;
    if v_post.key is not null then
      v_keys := v_keys || v_post.key;
    end if;
  end loop;
  set local lock_timeout = '200ms';
  return query select unnest(v_items), unnest(yoke_private.append(v_new_messages)), null, null;
end $$;

comment on function yoke.conversation_post_messages is
  'Posts up to 1,000 messages, each stored or refused alone. '
  'posts is [{tenantId, conversationId, authorParticipantId, body, type, relations, branchId, asActorId}], where '
  'asActorId applies a member''s rules, and item counts them from 0. A conversation that another transaction holds '
  'gives error_code 55P03; with wait, the first one is awaited for 200 ms.';
call yoke_private.allow('app', 'yoke.conversation_post_messages');
call yoke_private.pin_plans('yoke.conversation_post_messages');
