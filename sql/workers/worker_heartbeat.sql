-- Says that a worker lives, recovers from those that do not, and polls. p_worker describes the worker, with the
-- `tasks` it runs and the `turns` it holds. `lost` lists those turns that were cancelled or taken from it.
create or replace function yoke_private.worker_heartbeat(
  p_worker jsonb, out due text[], out lost jsonb, out migration text, out epoch text
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_worker yoke_private.workers;
begin
  -- Nothing here is missed if a crash loses it.
  perform set_config('synchronous_commit', 'off', true);
  perform yoke_private.clock_follow((p_worker ->> 'id')::uuid);
  insert into yoke_private.workers as w (
    id, job_pool, hostname, pid, concurrency, listening, has_listened, steady_since, profile, agents, only_tenant_id,
    is_stalled, reviewed_agents, tools
  )
  select p.id, p."jobPool", p.hostname, p.pid, p.concurrency, p.listening, p.listening,
    case when p."afterGap" then yoke_private.now() else '-infinity' end,
    coalesce(p.profile, ''), coalesce(p.agents, '{}'), p."onlyTenantId", p."isStalled" is true,
    coalesce(p."reviewedAgents", '{}'), coalesce(p.tools, '{}')
  from jsonb_to_record(p_worker) p (
    id uuid, "jobPool" text, hostname text, pid integer, concurrency integer, listening boolean, "afterGap" boolean,
    profile text, agents jsonb, "onlyTenantId" text, "isStalled" boolean, "reviewedAgents" text[], tools text[]
  )
  on conflict (id) do update set
    seen_at = yoke_private.now(), job_pool = excluded.job_pool, listening = excluded.listening,
    has_listened = w.has_listened or excluded.listening, is_stalled = excluded.is_stalled,
    -- A heartbeat that was held up on its way does not know that it comes after a gap.
    steady_since = case
      when w.seen_at < yoke_private.now() - interval '3 seconds' then yoke_private.now()
      else greatest(w.steady_since, excluded.steady_since)
    end
  returning w.* into v_worker;

  -- Its own gap does not excuse anyone's silence if another worker was being heard all through it.
  if v_worker.steady_since = yoke_private.now() then
    update yoke_private.workers w set steady_since = (
      select min(o.steady_since) from yoke_private.workers o where o.seen_at > yoke_private.now() - interval '1 second'
    )
    where w.id = v_worker.id returning w.* into v_worker;
  end if;

  -- With nobody to take over, it may as well keep what it has done.
  if v_worker.is_stalled then
    perform yoke_private.work_surrender(v_worker.id) where exists (
      select from yoke_private.workers w
      where not w.is_stalled and w.seen_at > yoke_private.now() - interval '3 seconds'
    );
  end if;

  select coalesce(jsonb_agg(held), '[]') into lost from jsonb_array_elements(p_worker -> 'turns') held
  where (held -> 'fence')::integer
    is distinct from (select t.fence from yoke_private.live_turns t where t.id = (held ->> 'turnId')::uuid);

  perform yoke_private.workers_reap(greatest(v_worker.steady_since, yoke_private.up_since()));
  perform yoke_private.turns_recover(
    v_worker.id, array(select (held ->> 'turnId')::uuid from jsonb_array_elements(p_worker -> 'turns') held)
  );
  perform yoke_private.jobs_recover(v_worker.job_pool, p_worker -> 'tasks');
  due := yoke_private.due_tasks(v_worker.id);
  migration := (select max(m.name) from yoke.migrations m);
  epoch := yoke_private.epoch();
end $$;

call yoke_private.pin_plans('yoke_private.worker_heartbeat');
