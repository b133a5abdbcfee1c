-- Writes what the new agent is told into the old one's locked monologue, from where ingestion copies it. It mirrors the
-- step that made the call, if there is one, so that erasing the step erases it too.
create or replace function yoke_private.handoff_note(p_join yoke_private.joins, p_note text, p_step_id uuid)
returns yoke.messages
language plpgsql as $$
declare
  v_name text := (select to_json(i.name) from yoke.actor_instances i where i.actor_id = p_join.actor_id);
  v_text text := case
    when p_step_id is null then format('This conversation has been handed over to you from the agent %s.', v_name)
    else format('The agent %s has handed this conversation over to you.', v_name)
  end;
begin
  if p_note ~ '\S' then
    v_text := v_text || E' It comes with this note, which the other participants cannot see:\n' || p_note;
  end if;
  return (yoke_private.append(array[yoke_private.new_message(
    p_join.tenant_id, p_join.monologue_id, yoke_private.text_body(v_text),
    p_in_monologue => true, p_gate => 'context', p_trace => '{"note": "handoff"}',
    p_relations => case when p_step_id is not null then
      jsonb_build_array(jsonb_build_object('relationType', 'mirror', 'targetMessageId', p_step_id))
    end
  )]))[1];
end $$;
