-- Locks a gate, and gives it as the time that has passed leaves it. With p_model, a missing one is created.
-- Whoever holds a gate passes over the monologues and waits that are locked, so a gate is in no deadlock.
create or replace function yoke_private.gate_lock(p_gate_id text, p_model text default null)
returns yoke_private.gates
language plpgsql as $$
declare
  v_gate yoke_private.gates;
begin
  -- All workers queue for this row, and what a crash loses of it is soon learnt again.
  perform set_config('synchronous_commit', 'off', true);
  loop
    select * into v_gate from yoke_private.gates g where g.id = p_gate_id for no key update;
    exit when found or p_model is null;
    insert into yoke_private.gates (id, model) values (p_gate_id, left(p_model, 255)) on conflict do nothing;
  end loop;

  if yoke_private.gate_pace(v_gate, yoke_private.clock()) is null then
    v_gate.first_pace := null;
  end if;
  -- Failures come back sooner than answers do, so a busy model has a second to show that it still works.
  if v_gate.down_since is null and v_gate.evidence >= 9
    and v_gate.failing_since < yoke_private.clock() - interval '1 second' then
    v_gate.down_since := yoke_private.clock();
    v_gate.next_call_at := v_gate.down_since + interval '1 second';
    v_gate.first_pace := null;
  end if;
  return v_gate;
end $$;
