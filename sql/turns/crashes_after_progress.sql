-- A stored step or result clears a turn of its crashes, unless it got this far by leaving an interrupted call behind.
create or replace function yoke_private.crashes_after_progress(p_turn_id uuid, p_crashes integer) returns integer
language plpgsql stable as $$
begin
  perform from yoke_private.tool_calls c where c.turn_id = p_turn_id and c.is_error and not c.repeatable;
  return case when found then p_crashes else 0 end;
end $$;
