-- Applies `turnPer: "author"` late, to a turn that has taken no step: it gives back all but its first asker's input.
create or replace function yoke_private.turn_keep_first_author(p_turn_id uuid, p_monologue_id uuid) returns void
language plpgsql as $$
declare
  v_first_asker_id uuid := (
    select yoke_private.asker(m.body, m.trace) from yoke.messages m
    where m.conversation_id = p_monologue_id and m.turn_id = p_turn_id and m.gate = 'answer' order by m.seq limit 1
  );
begin
  update yoke.messages m set
    trace = m.trace || '{"ownTurn": true}',
    turn_id = case when yoke_private.asker(m.body, m.trace) is not distinct from v_first_asker_id then m.turn_id end
  where m.conversation_id = p_monologue_id and m.gate = 'answer' and coalesce(m.turn_id, p_turn_id) = p_turn_id;
end $$;
