create or replace function yoke_private.gate_running(p_gate_id text) returns integer
language plpgsql stable as $$
begin
  return (
    select count(*) from yoke_private.gate_calls c, yoke_private.live_turn_by_id(c.turn_id) t
    where c.gate_id = p_gate_id and t.fence = c.fence
  );
end $$;
