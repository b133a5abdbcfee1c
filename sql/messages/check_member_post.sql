create or replace function yoke_private.check_member_post(
  p_new yoke_private.new_message, p_author_actor_id uuid, p_member uuid
)
returns void
language plpgsql stable as $$
declare
  v_refusal text := case
    when not yoke_private.is_active(p_new.tenant_id, p_new.conversation_id, p_member)
      then 'post where it is not an active participant'
    when p_author_actor_id is distinct from p_member then 'post as anyone but itself'
    when p_new.type = 'system' then 'post type system'
    when p_new.body -> 'meta' ?| array['sourceConversationId', 'sourceMessageId', 'sourceActorId']
      then 'set meta.source*'
    when p_new.body @? '$.parts[*] ? (@.type == "tool_call" || @.type == "tool_result" || @.type == "reasoning")'
      then 'post tool or reasoning parts'
  end;
begin
  if v_refusal is not null then
    raise exception 'a member cannot %', v_refusal using errcode = 'YK403';
  end if;
end $$;
