-- Queues a turn again, because its worker has died with p_suspects suspects running. Its monologue is locked.
create or replace function yoke_private.turn_suspect(p_turn yoke_private.live_turns, p_suspects integer) returns void
language plpgsql as $$
declare
  v_ran_apart boolean := p_turn.crashes > 1 and p_turn.company <= 1;
  v_is_in_doubt boolean := v_ran_apart and yoke_private.awaits_witnesses(p_turn.charged_for);
  -- Other tenants' turns that had met one death may have been beside it.
  v_is_charged boolean := v_ran_apart and p_suspects = 1 and not v_is_in_doubt;
begin
  -- It was there when another turn was charged, and has met a death again, so it may have caused that one too.
  update yoke_private.live_turns t set charges = t.charges - 1, charged_for = null
  where p_turn.crashes > 0 and t.id = any (array(
    select s.id from yoke_private.live_turns s
    where s.crashes > 0 and s.charged_for = p_turn.witnessed for no key update skip locked
  ));

  update yoke_private.live_turns t set
    -- Quartering the group finds one culprit among hundreds in a few deaths, and a few rounds of steps after each.
    company = case when v_ran_apart then 0 else greatest(p_suspects / 4, 1) end,
    charges = case when v_ran_apart then t.charges + v_is_charged::integer else 0 end,
    charged_for = case when v_is_charged then t.worker_id when v_is_in_doubt then t.charged_for end,
    run_at = case when v_ran_apart then yoke_private.clock() else t.run_at end,
    witnessed = case when t.crashes = 0 then t.worker_id end
  where t.id = p_turn.id;
  perform yoke_private.turn_release(p_turn.id, 'queued', p_error => 'its worker stopped answering', p_crashed => true);
end $$;
