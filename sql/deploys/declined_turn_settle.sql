-- Acts on the verdict for a declined turn, whose monologue is locked.
create or replace function yoke_private.declined_turn_settle(p_turn_id uuid) returns void
language plpgsql as $$
declare
  v yoke_private.decline_verdicts;
  v_error text;
begin
  select * into v from yoke_private.decline_verdicts d where d.turn_id = p_turn_id;
  v_error := 'No running worker can take this turn. ' || v.cause;
  if v.verdict = 'park' then
    -- Out of the way of claims, with its cause on show.
    update yoke_private.live_turns t set run_at = yoke_private.clock() + interval '15 minutes', error = v_error
    where t.id = p_turn_id;
    update yoke_private.declined_turns d set unknown_since = yoke_private.clock() where d.turn_id = p_turn_id;
  elsif v.verdict = 'fail' then
    perform yoke_private.turn_stop(t, 'failed', v_error || ' (waited 15 minutes)', v.notice)
    from yoke_private.live_turn_by_id(p_turn_id) t;
  elsif v.verdict in ('offer', 'forget') then
    update yoke_private.live_turns t set run_at = t.created_at, error = null
    from yoke_private.declined_turns d where t.id = p_turn_id and d.turn_id = p_turn_id and t.fence = d.fence;
    update yoke_private.declined_turns d set unknown_since = null where d.turn_id = p_turn_id;
    perform yoke_private.wake('processor');
  end if;
  delete from yoke_private.declined_turns d where d.turn_id = p_turn_id and v.verdict in ('fail', 'forget');
end $$;
