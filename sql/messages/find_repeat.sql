-- The message that an earlier post with this clientMsgId stored, if any. Other content is a conflict.
create or replace function yoke_private.find_repeat(p_new yoke_private.new_message, p_author_actor_id uuid)
returns yoke.messages
language plpgsql stable as $$
declare
  v_client_msg_id text := p_new.body #>> '{meta,clientMsgId}';
  v_first yoke.messages;
  v_relations jsonb;
begin
  select * into v_first from yoke.messages m where m.id = (
    select k.message_id from yoke_private.client_msg_ids k
    where k.conversation_id = p_new.conversation_id and k.author = coalesce(p_author_actor_id::text, 'system')
      and k.client_msg_id = v_client_msg_id
  );
  if not found or v_first.erased_at is not null then
    return v_first;
  end if;
  select jsonb_agg(r order by r) into v_relations from (
    select jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id)
    from yoke.message_relations r where r.message_id = v_first.id
  ) stored (r);
  if (v_first.body, v_first.type, v_first.branch_id, v_relations)
    is distinct from (p_new.body, p_new.type, p_new.branch_id, p_new.relations) then
    raise exception 'clientMsgId % was already used for message %, which has other content',
      quote_literal(v_client_msg_id), v_first.id
      using errcode = 'YK409';
  end if;
  return v_first;
end $$;
