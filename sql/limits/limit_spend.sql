-- Counts one request against a limit for a minute, under limit_lock. If there is no room, says how long that will last.
create or replace function yoke_private.limit_spend(p_tenant_id text, p_actor_id uuid, p_name text) returns interval
language plpgsql as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_latest timestamptz := v_now + interval '1 minute';
  v_share interval := interval '1 minute' / yoke_private.limit_value(p_tenant_id, p_name);
  v_restored_at timestamptz;
begin
  select r.restored_at into v_restored_at from yoke_private.limit_rates r
  where r.actor_id = p_actor_id and r.name = p_name for update skip locked;
  if not found then
    -- A row that was passed over is being deleted, and waiting for that would hold up every tenant's requests.
    if exists (select from yoke_private.limit_rates r where r.actor_id = p_actor_id and r.name = p_name) then
      return interval '1 second';
    end if;
    insert into yoke_private.limit_rates values (p_tenant_id, p_actor_id, p_name, v_now + v_share);
    return null;
  end if;

  -- It lies beyond v_latest only if the clock has gone back.
  v_restored_at := case when v_restored_at between v_now and v_latest then v_restored_at else v_now end + v_share;
  if v_restored_at > v_latest then
    return v_restored_at - v_latest;
  end if;
  update yoke_private.limit_rates r set restored_at = v_restored_at where r.actor_id = p_actor_id and r.name = p_name;
  return null;
end $$;
