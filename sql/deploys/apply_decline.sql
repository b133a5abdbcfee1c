-- Hands back turns that their worker cannot run, as if it had never claimed them, and keeps them from its like.
create or replace function yoke_private.apply_decline(p_changes jsonb) returns void
language plpgsql as $$
declare
  v record;
begin
  for v in
    select c.*, t.tenant_id, t.join_id, t.fence, d.version as current_version,
      (select i.version from yoke.actor_instances i where i.actor_id = j.actor_id) as agent_version,
      array(select w.profile from yoke_private.workers w where w.id = t.worker_id) as profiles
    from jsonb_populate_recordset(null::yoke_private.decline_change, p_changes) c,
      yoke_private.live_turn_by_id(c."turnId") t, yoke_private.join_by_id(t.join_id) j,
      yoke_private.definition_version(j.actor_id) d
  loop
    -- The claim marked these as started, but a worker declines only while it runs none.
    update yoke_private.tool_calls c set
      status = 'ready', attempts = c.attempts - 1, started_at = case when c.attempts > 1 then c.started_at end
    where c.turn_id = v."turnId" and c.status = 'running' and c.kind in ('worker', 'sql');
    update yoke_private.live_turns t set started_at = null
    where t.id = v."turnId" and t.steps = 0 and t.started_at = t.claimed_at;
    perform yoke_private.turn_release(v."turnId", 'queued');
    -- What was missing may have come since the claim.
    continue when v."definitionVersion" <> v.current_version;

    -- This adds to the row of a decline that came just before the claim, and replaces any other.
    delete from yoke_private.declined_turns d
    where d.turn_id = v."turnId" and (d.fence + 1 <> v.fence or d.agent_version <> v.agent_version);
    insert into yoke_private.declined_turns as d (
      turn_id, tenant_id, join_id, fence, profiles, agent_version, tools, defers, cause, notice
    ) values (
      v."turnId", v.tenant_id, v.join_id, v.fence + 1, v.profiles, v.agent_version, array_remove(array[v.tool], null),
      v.defers is true, coalesce(left(v.cause, 1000), ''), v.notice
    )
    on conflict (turn_id, tenant_id) do update set
      fence = excluded.fence, profiles = d.profiles || excluded.profiles, tools = d.tools || excluded.tools,
      defers = d.defers and excluded.defers, cause = coalesce(nullif(excluded.cause, ''), d.cause),
      notice = excluded.notice, unknown_since = null;
    perform yoke_private.declined_turn_settle(v."turnId");
  end loop;
end $$;
