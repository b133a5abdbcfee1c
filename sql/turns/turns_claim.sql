-- Gives a worker up to p_max turns. p_running counts those that it has, by tenant. The tenants that have fewest go
-- first, so slots are shared by the time for which they are held. Within a tenant the oldest turn goes first.
-- With p_spare the slots are spare ones: each goes to a different tenant, which must have no turn there.
create or replace function yoke_private.turns_claim(
  p_worker_id uuid, p_profile text, p_max integer, p_after_tenant text, p_running jsonb default '{}',
  p_spare boolean default false, p_only_tenant text default null, out states json, out more boolean
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_except text[] := '{}';
  v_tenants text[];
  v_quotas integer[];
  v_suspects uuid[] := '{}';
  v_apart_tenant text;
  v_ids uuid[];
  v_locked uuid[];
begin
  -- 1. Choose among a few more tenants than can be served. Each gets what brings it level with the others.
  if p_spare then
    v_except := array(select jsonb_object_keys(p_running));
  end if;
  v_tenants := yoke_private.tenants_waiting(p_after_tenant, p_max + 10, v_now, p_profile, p_only_tenant, v_except);
  if v_tenants = '{}' then
    select '[]', false into states, more;
    return;
  elsif cardinality(v_tenants) = 1 then
    v_quotas := array[p_max];
  else
    select array_agg(t.id order by t.running, t.place),
      array_agg(ceil(greatest(t.level - t.running, p_max::real / cardinality(v_tenants))) order by t.running, t.place)
    into v_tenants, v_quotas from (
      select w.id, w.place, running, avg(running) over () + p_max::real / cardinality(v_tenants) as level
      from unnest(v_tenants) with ordinality w (id, place), coalesce((p_running -> w.id)::integer, 0) running
    ) t;
  end if;

  -- 2. Suspects have rules of their own.
  if exists (select from yoke_private.live_turns t where t.crashes > 0) then
    select * into v_suspects, v_apart_tenant
    from yoke_private.suspects_pick(p_worker_id, p_profile, case when p_spare then 0 else p_max end, p_only_tenant);
  end if;

  -- 3. Pick turns, and lock their monologues. One that another transaction holds is passed over.
  select array_agg(picked.id order by picked.place), array_agg(picked.monologue_id order by picked.place)
  into v_ids, v_locked from (
    select t.id, t.monologue_id, 0 as place from unnest(v_suspects) s (id), yoke_private.live_turn_by_id(s.id) t
    where exists (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked)
    union all
    select share.*, tenant.place from unnest(v_tenants, v_quotas) with ordinality tenant (id, quota, place), lateral (
      select t.id, t.monologue_id
      from (
        -- `offset 0` puts the order before the locks, so that only the turns which are taken get locked.
        select * from yoke_private.live_turns t
        where t.status = 'queued' and t.tenant_id = tenant.id and t.run_at <= v_now
          and t.crashes <= case when tenant.id = v_apart_tenant then 0 else 1 end
          and yoke_private.is_open_to(t.id, t.fence, p_profile)
        order by t.run_at offset 0
      ) t, lateral (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked) c
      limit case when p_spare then 1 else tenant.quota end
    ) share
    limit p_max
  ) picked;

  -- 4. Take those that are still free, now that the monologues are locked.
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
  more := yoke_private.tenants_waiting('', 1, v_now, p_profile, p_only_tenant, v_except) <> '{}';
end $$;

call yoke_private.pin_plans('yoke_private.turns_claim');
