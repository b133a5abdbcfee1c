-- Stores model steps. One without calls ends its turn. One that is sent again, because the answer to its commit was
-- lost, is known by its number and stored once. One that has missed a review, which was bound while it was under way,
-- is dropped, and its worker takes the step again. So is one that saw something personal, if someone else has joined.
create or replace function yoke_private.apply_step(p_changes jsonb) returns void
language plpgsql as $$
declare
  v_steps yoke_private.step_change[];
  v_turn_ids uuid[];
  v_new_messages yoke_private.new_message[];
  v_messages yoke.messages[];
  v_final uuid[];
  v_reviewed uuid[];
begin
  select array_agg(s), array_agg(s."turnId") into v_steps, v_turn_ids
  from jsonb_populate_recordset(null::yoke_private.step_change, p_changes) s
  where (
    not exists (select from yoke_private.bound_hooks)
    or coalesce(s.reviewers, '[]') @> yoke_private.reviewers_of(s."turnId")
  ) and (
    s.trace -> 'personal' is null or (s.trace #>> '{personal,personId}')::uuid = yoke_private.sole_person(s."turnId")
  );

  with counted as (
    update yoke_private.live_turns t set
      steps = t.steps + 1, failures = 0, outages = 0, delayed_at = null, error = null,
      crashes = case when t.crashes > 0 then yoke_private.crashes_after_progress(t.id, t.crashes) else 0 end,
      open_calls = jsonb_array_length(v_steps[array_position(v_turn_ids, t.id)].calls)
    where t.id = any (v_turn_ids) and t.steps + 1 = v_steps[array_position(v_turn_ids, t.id)].number
    returning t.id, t.join_id, t.open_calls, v_steps[array_position(v_turn_ids, t.id)] as step
  )
  select
    array_agg(yoke_private.new_message(
      j.tenant_id, j.monologue_id, yoke_private.normalise_body((t.step).body), p_in_monologue => true,
      p_author => j.monologue_participant_id, p_turn_id => t.id, p_trace => (t.step).trace
    )) filter (where (t.step).body is not null),
    coalesce(array_agg(t.id) filter (where t.open_calls = 0 and not yoke_private.is_stopped((t.step).trace)), '{}'),
    array_agg(t.id) filter (where (t.step).review is not null)
  into v_new_messages, v_final, v_reviewed
  from counted t, yoke_private.join_by_id(t.join_id) j;

  v_messages := yoke_private.append(v_new_messages);
  if v_reviewed is not null then
    perform yoke_private.review_store(m, v_steps[array_position(v_turn_ids, m.turn_id)])
    from unnest(v_messages) m where m.turn_id = any (v_reviewed);
  end if;
  if v_final <> '{}' then
    perform yoke_private.turns_end(v_final, 'done', null);
  end if;
  if cardinality(v_final) < cardinality(v_turn_ids) then
    perform yoke_private.calls_open(m, v_steps[array_position(v_turn_ids, m.turn_id)].calls)
    from unnest(v_messages) m where m.turn_id <> all (v_final) and not yoke_private.is_stopped(m.trace);
  end if;
end $$;
