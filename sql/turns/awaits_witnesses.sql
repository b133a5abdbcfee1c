-- A charge for this worker's death is in doubt until the new turns that were there have got through.
create or replace function yoke_private.awaits_witnesses(p_charged_for uuid) returns boolean
language sql stable
return p_charged_for is not null and exists (
  select from yoke_private.live_turns w
  where w.crashes > 0 and w.witnessed = p_charged_for and w.status <> 'waiting' and w.run_at <= yoke_private.now()
);
