-- Input that calls for an answer and that no turn has taken yet. monologue_id is spelled as in the index of such
-- rows, which leaves the planner no way to walk a whole monologue instead.
create or replace view yoke_private.awaiting_input as
select m.id, coalesce(m.turn_id, m.conversation_id) as monologue_id, m.turn_id, m.gate, m.trace,
  yoke_private.asker(m.body, m.trace) as asker_id, m.seq
from yoke.messages m
where m.gate = 'answer' and m.turn_id is null;
