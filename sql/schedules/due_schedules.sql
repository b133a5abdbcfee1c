-- The timers that can fire now. A turn takes all the input that awaits it, so a timer waits until the
-- firing before it has its turn. It also waits for a new monologue to be given the forum's history.
-- `limit 1` and `offset 0` make the due timers drive the query, with one lookup of each kind for each.
create or replace view yoke_private.due_schedules as
select s.id, j.monologue_id, s.next_run_at
from yoke_private.schedules s,
  lateral (select j.monologue_id from yoke_private.joins j where j.id = s.join_id limit 1) j
where s.next_run_at <= yoke_private.now() and not s.paused and s.error is null
  and not exists (
    select from yoke_private.awaiting_input i
    where i.monologue_id = j.monologue_id and i.trace ->> 'note' = 'timer' offset 0
  )
  and not exists (select from yoke_private.outbox o where o.gate = 'history' and o.join_id = s.join_id offset 0);
