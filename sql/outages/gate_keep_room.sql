-- Counts a turn that waits in place as summoned, so that the gate's queue leaves room for it.
create or replace function yoke_private.gate_keep_room(
  p_gate_id text, p_turn_id uuid, p_fence integer, p_tokens integer
) returns void
language plpgsql as $$
begin
  insert into yoke_private.gate_waits (turn_id, gate_id, tenant_id, join_id, fence, tokens, summoned_at)
  select t.id, p_gate_id, t.tenant_id, t.join_id, p_fence, p_tokens, yoke_private.clock()
  from yoke_private.live_turn_by_id(p_turn_id) t
  on conflict (turn_id, gate_id, tenant_id) do update
  set fence = excluded.fence, tokens = excluded.tokens, summoned_at = excluded.summoned_at;
end $$;
