-- Gives each planned call of a step an error result in place of a run. The step's monologue is locked.
create or replace function yoke_private.step_refuse_calls(p_step yoke.messages, p_calls jsonb, p_why text) returns void
language plpgsql as $$
begin
  if p_calls = '[]' then
    return;
  end if;
  update yoke_private.live_turns t set open_calls = jsonb_array_length(p_calls) where t.id = p_step.turn_id;
  perform yoke_private.calls_open(p_step, (
    select jsonb_agg(
      c.planned || jsonb_build_object('error', format('The call did not run, because %s.', p_why)) order by c.position
    )
    from jsonb_array_elements(p_calls) with ordinality c (planned, position)
  ));
end $$;
