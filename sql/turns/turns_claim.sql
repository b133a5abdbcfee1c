-- Gives a worker up to p_max turns, shared evenly among the tenants that have some, oldest first within each.
create or replace function yoke_private.turns_claim(
  p_worker_id uuid, p_max integer, p_after_tenant text, out states json, out more boolean
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_tenants text[] := yoke_private.tenants_waiting(p_after_tenant, p_max, v_now);
  v_ids uuid[];
  v_locked uuid[];
begin
  if v_tenants = '{}' then
    select '[]', false into states, more;
    return;
  end if;
  select array_agg(picked.id), array_agg(picked.monologue_id) into v_ids, v_locked from (
    -- A turn that was there at several crashes may be their cause, so a worker runs at most ten such turns
    -- at once, and after a fourth crash only one.
    (
      select t.id, t.monologue_id from yoke_private.live_turns t
      where t.crashes >= 3 and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
        and (
          select count(*) = 0 or (count(*) < 10 and greatest(t.crashes, max(s.crashes)) = 3) from yoke_private.live_turns s
          where s.crashes >= 3 and s.worker_id = p_worker_id
        )
        and exists (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked)
      limit 1
    )
    union all
    select share.* from unnest(v_tenants) tenant, lateral (
      select t.id, t.monologue_id
      from (
        select * from yoke_private.live_turns t
        where t.status = 'queued' and t.tenant_id = tenant and t.run_at <= v_now and t.crashes < 3 order by t.run_at offset 0
      ) t, lateral (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked) c
      limit ceil(p_max::real / cardinality(v_tenants))
    ) share
    limit p_max
  ) picked;

  with claimed as (
    update yoke_private.live_turns t set
      status = 'running', worker_id = p_worker_id, fence = t.fence + 1, claimed_at = v_now, started_at = coalesce(t.started_at, v_now)
    -- Checked again, now that the monologues are locked.
    where t.id = any (v_ids) and t.monologue_id = v_locked[array_position(v_ids, t.id)]
      and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
    returning t.id
  )
  select array_agg(c.id order by array_position(v_ids, c.id)) into v_ids from claimed c;

  states := yoke_private.turns_advance(v_ids);
  more := yoke_private.tenants_waiting('', 1, v_now) <> '{}';
end $$;

call yoke_private.pin_plans('yoke_private.turns_claim');
