-- Turns a caller's post into a new message, or finds the message that it repeats. The conversation is locked.
create or replace function yoke_private.accept_post(
  p_conversation yoke.conversations, p_author uuid, p_body jsonb, p_type text, p_relations jsonb, p_branch_id uuid,
  p_member uuid, out accepted yoke_private.new_message, out repeated yoke.messages
)
language plpgsql as $$
declare
  v_actor_id uuid;
  v_left_at timestamptz;
  v_conversation_id uuid;
begin
  accepted := yoke_private.new_message(
    p_conversation.tenant_id, p_conversation.id, yoke_private.normalise_body(p_body),
    p_conversation.join_id is not null,
    p_type => yoke_private.check_name('type', coalesce(p_type, 'message')), p_author => p_author,
    p_branch_id => p_branch_id
  );
  if p_author is not null then
    select p.actor_id, p.left_at, p.conversation_id into v_actor_id, v_left_at, v_conversation_id
    from yoke.participants p where p.id = p_author and p.tenant_id = p_conversation.tenant_id;
    if not found then
      raise exception 'participant % was not found', p_author using errcode = 'YK404';
    elsif v_conversation_id <> p_conversation.id then
      raise exception 'participant % is not a participant of conversation %', p_author, p_conversation.id
        using errcode = 'YK403';
    end if;
  end if;
  if p_member is not null then
    perform yoke_private.check_member_post(accepted, v_actor_id, p_member);
  end if;
  if p_branch_id is not null then
    perform yoke_private.check_branch(p_conversation.id, p_branch_id);
  end if;
  if p_relations <> '[]' then
    accepted.relations := yoke_private.check_relations(p_conversation, v_actor_id, p_relations, p_member);
  end if;
  if accepted.body -> 'meta' ? 'clientMsgId' then
    repeated := yoke_private.find_repeat(accepted, v_actor_id);
    if repeated.id is not null then
      return;
    end if;
  end if;

  if v_left_at is not null then
    raise exception 'participant % has left conversation %', p_author, p_conversation.id using errcode = 'YK403';
  end if;
  if accepted.relations is not null or accepted.body @? '$.parts[*].blobId' then
    perform yoke_private.check_sources(accepted, p_member);
  end if;
  if accepted.in_monologue then
    accepted := yoke_private.gate_monologue_post(accepted, p_conversation.join_id, v_actor_id);
  elsif p_branch_id is not null then
    perform yoke_private.join_branch(p_conversation.id, p_branch_id);
  end if;
end $$;
