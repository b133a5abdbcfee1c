-- The wait that is next in a gate's queue, leaving out p_passed: the oldest turn of the next tenant in rotation.
create or replace function yoke_private.gate_next_wait(p_gate yoke_private.gates, p_passed uuid[])
returns yoke_private.gate_waits
language plpgsql stable as $$
declare
  v_wait yoke_private.gate_waits;
  v_after text;
begin
  if p_gate.down_since is not null then
    -- A request that always fails would be a poor probe, so the one that has failed least goes.
    select * into v_wait from yoke_private.gate_waits w
    where w.gate_id = p_gate.id and w.summoned_at is null and w.turn_id <> all (p_passed)
    order by w.outages, w.turn_id limit 1;
    return v_wait;
  end if;
  foreach v_after in array array[p_gate.last_tenant_id, ''] loop
    select * into v_wait from yoke_private.gate_waits w
    where w.gate_id = p_gate.id and w.summoned_at is null and w.tenant_id > v_after and w.turn_id <> all (p_passed)
    order by w.tenant_id, w.turn_id limit 1;
    exit when found;
  end loop;
  return v_wait;
end $$;
