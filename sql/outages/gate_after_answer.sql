-- A gate once its model has answered a call that began at p_began.
create or replace function yoke_private.gate_after_answer(p_gate yoke_private.gates, p_began timestamptz)
returns yoke_private.gates
language plpgsql as $$
begin
  -- A provider can finish its old streams while it refuses every new one.
  if p_began < p_gate.down_since then
    return p_gate;
  elsif p_gate.down_since is not null then
    -- At this pace a queue of any length is gone in about ten seconds.
    p_gate.first_pace := greatest(4, (select count(*) / 20 from yoke_private.gate_waits w where w.gate_id = p_gate.id));
    p_gate.doubling_seconds := 7;
    p_gate.paced_since := yoke_private.clock();
    p_gate.next_call_at := p_gate.paced_since;
    p_gate.is_rate_limited := false;
  end if;
  p_gate.failing_since := null;
  p_gate.failed_forum_ids := '{}';
  p_gate.evidence := 0;
  p_gate.down_since := null;
  return p_gate;
end $$;
