create or replace function yoke.agent_compact(
  tenant_id text, conversation_id uuid, actor_id uuid, branch_id uuid default null
) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_stint yoke.participants := yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id);
begin
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  perform yoke_private.chore_request((yoke_private.lock_monologue(j.id)).monologue_id, 'compaction')
  from yoke_private.joins j
  where j.forum_id = conversation_id and j.forum_participant_id = v_stint.id
    and j.branch_id is not distinct from branch_id;
end $$;

comment on function yoke.agent_compact is
  'Asks a worker to replace the agent''s monologue with a summary and the recent turns. '
  'agent.monologue.compacted follows, unless there is nothing to summarise.';
call yoke_private.allow('app', 'yoke.agent_compact');
call yoke_private.pin_plans('yoke.agent_compact');
