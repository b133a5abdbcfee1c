-- Gives a worker up to p_max turns, shared evenly among the tenants that have some, oldest first within each.
create or replace function yoke_private.turns_claim(
  p_worker_id uuid, p_profile text, p_max integer, p_after_tenant text, out states json, out more boolean
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_tenants text[] := yoke_private.tenants_waiting(p_after_tenant, p_max, v_now, p_profile);
  v_ids uuid[];
  v_locked uuid[];
begin
  if v_tenants = '{}' then
    select '[]', false into states, more;
    return;
  end if;

  -- 1. Pick turns, and lock their monologues. One that another transaction holds is passed over.
  select array_agg(picked.id order by picked.place), array_agg(picked.monologue_id order by picked.place)
  into v_ids, v_locked from (
    -- A turn that was there at several crashes may be their cause, so a worker runs at most ten such turns
    -- at once, and after a fourth crash only one.
    (
      select t.id, t.monologue_id, 0 as place from yoke_private.live_turns t
      where t.crashes >= 3 and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
        and yoke_private.is_open_to(t.id, t.fence, p_profile)
        and (
          select count(*) = 0 or (count(*) < 10 and greatest(t.crashes, max(s.crashes)) = 3)
          from yoke_private.live_turns s where s.crashes >= 3 and s.worker_id = p_worker_id
        )
        and exists (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked)
      limit 1
    )
    union all
    select share.*, tenant.place from unnest(v_tenants) with ordinality tenant (id, place), lateral (
      select t.id, t.monologue_id
      from (
        -- `offset 0` puts the order before the locks, so that only the turns which are taken get locked.
        select * from yoke_private.live_turns t
        where t.status = 'queued' and t.tenant_id = tenant.id and t.run_at <= v_now and t.crashes < 3
          and yoke_private.is_open_to(t.id, t.fence, p_profile)
        order by t.run_at offset 0
      ) t, lateral (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked) c
      limit ceil(p_max::real / cardinality(v_tenants))
    ) share
    limit p_max
  ) picked;

  -- 2. Take those that are still free, now that the monologues are locked.
  with claimed as (
    update yoke_private.live_turns t set
      status = 'running', worker_id = p_worker_id, fence = t.fence + 1, claimed_at = v_now,
      started_at = coalesce(t.started_at, v_now)
    where t.id = any (v_ids) and t.monologue_id = v_locked[array_position(v_ids, t.id)]
      and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
    returning t.id
  )
  select array_agg(c.id order by array_position(v_ids, c.id)) into v_ids from claimed c;

  states := yoke_private.turns_advance(v_ids);
  more := yoke_private.tenants_waiting('', 1, v_now, p_profile) <> '{}';
end $$;

call yoke_private.pin_plans('yoke_private.turns_claim');
