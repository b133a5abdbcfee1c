-- Moves every gate's queue on, drops the gates that have nothing left to say, and lists those that are troubled.
create or replace function yoke_private.gates_review() returns table (gate_id text, model text, state text, cause text)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_id text;
  v_gate yoke_private.gates;
begin
  -- One that is locked is in use, and its user moves it on.
  for v_id in select g.id from yoke_private.gates g for no key update skip locked loop
    v_gate := yoke_private.gate_lock(v_id);
    if v_gate.swept_at not between yoke_private.clock() - interval '2 seconds' and yoke_private.clock() then
      perform yoke_private.gate_sweep(v_gate);
      v_gate.swept_at := yoke_private.clock();
    end if;
    perform yoke_private.gate_save(yoke_private.gate_summon(v_gate));

    -- This stronger lock keeps apply_delay from adding a wait meanwhile.
    continue when greatest(v_gate.used_at, v_gate.closed_until) > yoke_private.clock() - interval '61 seconds';
    perform from yoke_private.gates g where g.id = v_id for update skip locked;
    continue when not found;
    delete from yoke_private.gates g
    where g.id = v_id and not exists (select from yoke_private.gate_waits w where w.gate_id = v_id)
      and not exists (select from yoke_private.gate_calls c where c.gate_id = v_id);
    if found then
      delete from yoke_private.gate_seconds s where s.gate_id = v_id;
    end if;
  end loop;

  return query
    select g.id, g.model, case
      when g.down_since is not null then 'down' when g.closed_until > yoke_private.clock() then 'closed' else 'open'
    end, g.cause
    from yoke_private.gates g where yoke_private.gate_is_troubled(g);
end $$;

call yoke_private.pin_plans('yoke_private.gates_review');
