-- A page of the approvals that ask one person, in the forums that this person is in, newest first.
-- Who else decided one, and why, stays with the app.
create or replace function yoke_private.requester_approvals(
  p_tenant_id text, p_actor_id uuid, p_forum_id uuid, p_statuses text[], p_before_id uuid, p_max_rows integer
) returns setof yoke.approvals
language plpgsql stable as $$
declare
  v_approval yoke.approvals;
begin
  for v_approval in
    select a.* from unnest(p_statuses) s (decision), lateral (
      -- `limit 1` makes the join one lookup by key.
      select a.* from yoke_private.tool_calls c, lateral (select * from yoke.approvals a where a.id = c.id limit 1) a
      where c.asks_requester and c.requester_actor_id = p_actor_id and c.decision = s.decision and c.id < p_before_id
        and a.conversation_id = coalesce(p_forum_id, a.conversation_id)
        and yoke_private.is_active(p_tenant_id, a.conversation_id, p_actor_id)
      order by c.id desc limit p_max_rows
    ) a
    order by a.id desc limit p_max_rows
  loop
    if v_approval.decided_by <> p_actor_id::text then
      v_approval.decided_by := null;
      v_approval.reason := null;
    end if;
    return next v_approval;
  end loop;
end $$;
