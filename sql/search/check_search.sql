-- Refuses a search that this viewer may not make. Returns the conversation, if one is named.
create or replace function yoke_private.check_search(
  p_tenant_id text, p_viewer_id uuid, p_conversation_id uuid, p_branch_id uuid
) returns yoke.conversations
language plpgsql stable as $$
begin
  if p_conversation_id is null then
    perform yoke_private.check_self(yoke_private.check_name('tenant_id', p_tenant_id), p_viewer_id);
    if p_branch_id is not null then
      raise exception 'branch_id needs a conversation_id' using errcode = 'YK400';
    end if;
    return null;
  end if;
  perform yoke_private.check_viewer(p_tenant_id, p_conversation_id, p_viewer_id);
  if p_branch_id is not null then
    perform yoke_private.check_branch(p_conversation_id, p_branch_id);
  end if;
  return yoke_private.find_conversation(p_tenant_id, p_conversation_id);
end $$;
