-- Hands back turns that their worker cannot run, as if it had never claimed them, and keeps them from its like.
create or replace function yoke_private.apply_decline(p_changes jsonb) returns void
language plpgsql as $$
declare
  v record;
begin
  for v in
    select c.*, t.tenant_id, t.join_id, t.fence,
      array(select w.profile from yoke_private.workers w where w.id = t.worker_id) as profiles
    from jsonb_populate_recordset(null::yoke_private.decline_change, p_changes) c,
      yoke_private.live_turn_by_id(c."turnId") t
  loop
    -- The claim marked these as started, but a worker declines only while it runs none.
    update yoke_private.tool_calls c set
      status = 'ready', attempts = c.attempts - 1, started_at = case when c.attempts > 1 then c.started_at end
    where c.turn_id = v."turnId" and c.status = 'running' and c.kind <> 'external';
    update yoke_private.live_turns t set started_at = null
    where t.id = v."turnId" and t.steps = 0 and t.started_at = t.claimed_at;
    perform yoke_private.turn_release(v."turnId", 'queued');

    insert into yoke_private.declined_turns as d (
      turn_id, tenant_id, join_id, fence, profiles, definition_version, cause, notice
    ) values (
      v."turnId", v.tenant_id, v.join_id, v.fence + 1, v.profiles, v."definitionVersion", left(v.cause, 1000), v.notice
    )
    on conflict (turn_id, tenant_id) do update set
      profiles = excluded.profiles || case
        when d.fence + 1 = v.fence and d.definition_version = excluded.definition_version then d.profiles
      end,
      fence = excluded.fence, definition_version = excluded.definition_version, cause = excluded.cause,
      notice = excluded.notice, unknown_since = null;
    perform yoke_private.declined_turn_settle(v."turnId");
  end loop;
end $$;
