-- Makes as many waiting turns due as a locked gate has room for. Nothing is reserved for them: the limits hold
-- because gate_enter checks them at the moment of the call.
create or replace function yoke_private.gate_summon(p_gate yoke_private.gates) returns yoke_private.gates
language plpgsql as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_calls integer;
  v_tokens bigint;
  v_wait yoke_private.gate_waits;
  v_turn yoke_private.live_turns;
  v_passed uuid[] := '{}';
begin
  if not exists (select from yoke_private.gate_waits w where w.gate_id = p_gate.id and w.summoned_at is null) then
    return p_gate;
  end if;

  -- 1. Leave room for the turns that are on their way, unless they are slow to come.
  select r.calls - coming.calls, case when r.tokens is not null or coming.calls > 0
    then coalesce(r.tokens, p_gate.tokens_per_minute) - coming.tokens end
  into v_calls, v_tokens
  from yoke_private.gate_room(p_gate, v_now) r, (
    select count(*) as calls, coalesce(sum(w.tokens), 0) as tokens from yoke_private.gate_waits w
    where w.gate_id = p_gate.id and w.summoned_at > v_now - interval '2 seconds'
  ) coming;

  -- 2. Take turns from the queue. A large one is not overtaken by small ones, or it would never fit.
  for i in 1 .. 500 loop
    exit when v_calls <= 0;
    v_wait := yoke_private.gate_next_wait(p_gate, v_passed);
    exit when v_wait.turn_id is null or v_wait.tokens > v_tokens;
    select t.* into v_turn from yoke_private.live_turn_by_id(v_wait.turn_id) t
    where exists (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked);
    update yoke_private.live_turns t set run_at = least(t.run_at, v_now)
    where t.id = v_turn.id and t.fence = v_wait.fence and t.status = 'queued';
    if not found then
      -- It is locked, or no longer waits, in which case gate_sweep clears it away.
      v_passed := v_passed || v_wait.turn_id;
      continue;
    end if;
    update yoke_private.gate_waits w set summoned_at = v_now where w.turn_id = v_turn.id and w.gate_id = p_gate.id;
    perform yoke_private.wake('processor');
    p_gate.last_tenant_id := v_wait.tenant_id;
    v_calls := v_calls - 1;
    v_tokens := coalesce(v_tokens, p_gate.tokens_per_minute) - v_wait.tokens;
  end loop;
  return p_gate;
end $$;
