-- The turns that have met several deaths and may now start on this worker, with their monologues locked. They go in
-- order: the tenant with fewest first, and then those that allow most company. A turn that has met one death is claimed
-- like any other, and comes first in its tenant.
-- apart_tenant is the tenant, if any, whose turn the worker then runs apart.
create or replace function yoke_private.suspects_pick(
  p_worker_id uuid, p_profile text, p_max integer, p_only_tenant text, out picked uuid[], out apart_tenant text
)
language plpgsql as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_running integer;
  v_company integer;
  v_live uuid[];
  v_spread text[];
  v_own integer;
  v_room integer;
  v_taking_over text[] := '{}';
  v_turn record;
begin
  picked := '{}';
  select count(*), min(t.company) filter (where t.crashes > 1), min(t.tenant_id) filter (where t.crashes > 1)
  into v_running, v_company, apart_tenant
  from yoke_private.live_turns t where t.crashes > 0 and t.worker_id = p_worker_id;

  -- These turns keep other suspects off their worker for a whole step, so a tenant's get at most half of the workers.
  -- A worker that has died but is not yet given up would let them have every one that lives.
  v_live := array(
    select w.id from yoke_private.workers w where w.seen_at > v_now - interval '1.5 seconds' and not w.is_stalled
  );
  v_spread := array(
    select t.tenant_id from yoke_private.live_turns t
    where t.crashes > 1 and t.worker_id = any (v_live) and t.worker_id <> p_worker_id
    group by t.tenant_id having count(distinct t.worker_id) >= cardinality(v_live) / 2
  );

  for v_turn in
    select t.id, t.tenant_id, t.monologue_id, t.crashes, t.company, wait.is_patient
    from yoke_private.live_turns t,
      -- One that has died apart waits for a try that can prove its guilt, but other tenants' turns may never let it.
      lateral (select t.company = 0 and t.run_at > v_now - t.crashes * interval '5 seconds' as is_patient) wait
    where t.crashes > 0 and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
      and t.tenant_id = coalesce(p_only_tenant, t.tenant_id) and yoke_private.is_open_to(t.id, t.fence, p_profile)
      and (t.crashes = 1 or t.tenant_id <> all (v_spread))
      and not (wait.is_patient and yoke_private.awaits_witnesses(t.charged_for))
    order by t.crashes > 1, count(*) over (partition by t.tenant_id),
      -- While deaths go on there is always a larger group, so the older half minute goes first.
      floor(extract(epoch from v_now - t.created_at) / 30) desc, t.company desc, t.charges, t.run_at
  loop
    exit when cardinality(picked) = p_max or v_company <= 1;
    continue when v_turn.tenant_id = any (v_taking_over);
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    if v_turn.crashes = 1 then
      v_taking_over := v_taking_over || v_turn.tenant_id;
      continue;
    end if;
    v_room := greatest(least(v_company, v_turn.company), 1) - cardinality(picked);
    exit when v_turn.is_patient and v_running + cardinality(v_taking_over) >= v_room;
    -- The others do not wait for other tenants' takeovers, of which there may be no end, nor behind a turn that does.
    select v_room - count(*) filter (where t.crashes > 1),
      count(*) filter (where t.crashes = 1 and t.tenant_id = v_turn.tenant_id)
    into v_room, v_own from yoke_private.live_turns t where t.crashes > 0 and t.worker_id = p_worker_id;
    if v_own > 0 and v_own >= v_room then
      v_taking_over := v_taking_over || v_turn.tenant_id;
      continue;
    end if;
    exit when v_room <= 0;
    picked := picked || v_turn.id;
    v_company := least(v_company, v_turn.company);
    apart_tenant := v_turn.tenant_id;
  end loop;
  apart_tenant := case when v_company <= 1 then apart_tenant end;
end $$;
