-- Brings declined turns up to date with the workers that are running. True if there may be more.
create or replace function yoke_private.declined_turns_review() returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_settled integer;
begin
  perform yoke_private.declined_turn_settle(due.turn_id) from (
    -- `offset 0` puts the verdict before the lock.
    select d.turn_id from (select * from yoke_private.decline_verdicts d where d.verdict is not null offset 0) d
    where exists (
      select from yoke_private.declined_turns own where own.turn_id = d.turn_id for update skip locked
    ) and (
      d.monologue_id is null
      or exists (select from yoke.conversations c where c.id = d.monologue_id for no key update skip locked)
    )
    limit 200
  ) due;
  get diagnostics v_settled = row_count;
  return v_settled = 200;
end $$;

call yoke_private.pin_plans('yoke_private.declined_turns_review');
