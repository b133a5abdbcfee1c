-- The review is also how each worker learns which models are in trouble.
create or replace function yoke_private.is_due_gates(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from yoke_private.gates g
    where yoke_private.gate_is_troubled(g)
      or exists (select from yoke_private.gate_waits w where w.gate_id = g.id)
      or (g.used_at < yoke_private.now() - interval '61 seconds' and yoke_private.gate_running(g.id) = 0)
  );
end $$;
