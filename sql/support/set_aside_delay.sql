-- How long to put off an item of a batch that has failed with this error, in work that began at p_began.
-- Null if the statement ran out of time mostly on other items. A full disk is no item's fault, and is raised again.
create or replace function yoke_private.set_aside_delay(
  p_state text, p_message text, p_began timestamptz, p_attempts integer
) returns interval
language plpgsql as $$
declare
  v_spent interval := yoke_private.stopwatch() - p_began;
begin
  if p_state in ('53100', '58030') then
    raise exception '%', p_message using errcode = p_state;
  elsif p_state = '57014' and v_spent < p_began - yoke_private.statement_began() then
    return null;
  end if;
  -- Each try of a slow item holds the others up.
  return least(greatest(2 ^ least(p_attempts, 10) * interval '0.5 seconds', 20 * v_spent), interval '5 minutes');
end $$;
