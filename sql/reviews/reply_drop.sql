-- Gives up a turn's held reply, if it has one. Its monologue is locked, and the caller ends the turn.
create or replace function yoke_private.reply_drop(p_turn_id uuid, p_outcome text, p_decided_by text) returns void
language plpgsql as $$
declare
  v_reply yoke_private.reviews;
begin
  select * into v_reply from yoke_private.reviews r
  where r.turn_id = p_turn_id and r.verdict = 'hold' and r.outcome is null;
  if found then
    perform yoke_private.reply_settle(v_reply, p_outcome, p_decided_by);
    perform yoke_private.step_refuse_calls(m, v_reply.calls, 'your answer was held for review and never released')
    from yoke_private.message_by_id(v_reply.message_id) m;
  end if;
end $$;
