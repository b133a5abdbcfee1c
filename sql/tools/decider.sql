-- The name to record for whoever decides a call. The app gives any. A member is recorded by its actor's id, and finds
-- only the calls that ask it, in a forum that it is still in.
create or replace function yoke_private.decider(p_tenant_id text, p_call_id uuid, p_decided_by text) returns text
language plpgsql as $$
declare
  v_member uuid := yoke_private.member_actor(p_tenant_id);
  v_forum_id uuid;
begin
  if v_member is null then
    return p_decided_by;
  end if;
  select a.conversation_id into v_forum_id from yoke.approvals a
  where a.id = p_call_id and a.tenant_id = p_tenant_id and a.approver = 'requester' and a.requester_actor_id = v_member;
  if yoke_private.is_active(p_tenant_id, v_forum_id, v_member) then
    -- The locks wait for a removal that is under way, and show one that the caller's snapshot hides.
    perform yoke_private.lock_conversation(p_tenant_id, v_forum_id);
    perform from yoke.participants p
    where p.conversation_id = v_forum_id and p.actor_id = v_member and p.left_at is null for share;
    if found then
      return v_member;
    end if;
  end if;
  raise exception 'tool call % was not found', p_call_id using errcode = 'YK404';
end $$;

call yoke_private.pin_plans('yoke_private.decider');
