-- Stores model steps, each {number, body, calls, trace}. A step without calls ends its turn.
-- A step that is sent again, because its answer was lost, is known by its number and stored once.
create or replace function yoke_private.steps_record(p_turn_ids uuid[], p_steps jsonb[]) returns void
language plpgsql as $$
declare
  v_new_messages yoke_private.new_message[];
  v_messages yoke.messages[];
  v_final uuid[];
  v_spent jsonb;
begin
  with counted as (
    update yoke_private.live_turns t set
      steps = t.steps + 1, failures = 0, error = null,
      crashes = case when t.crashes > 0 then yoke_private.crashes_after_progress(t.id, t.crashes) else 0 end,
      (open_calls, input_tokens, output_tokens) = (
        select jsonb_array_length(step -> 'calls'),
          t.input_tokens + coalesce((step #> '{trace,inputTokens}')::bigint, 0),
          t.output_tokens + coalesce((step #> '{trace,outputTokens}')::bigint, 0)
        from (select p_steps[array_position(p_turn_ids, t.id)]) s (step)
      )
    where t.id = any (p_turn_ids) and t.steps + 1 = (p_steps[array_position(p_turn_ids, t.id)] -> 'number')::integer
    returning t.id, t.join_id, t.open_calls, p_steps[array_position(p_turn_ids, t.id)] as step
  )
  select
    array_agg(yoke_private.new_message(
      j.tenant_id, j.monologue_id, yoke_private.normalise_body(t.step -> 'body'), p_in_monologue => true,
      p_author => j.monologue_participant_id, p_turn_id => t.id, p_trace => t.step -> 'trace'
    )) filter (where t.step ? 'body'),
    array_agg(t.id) filter (where t.open_calls = 0),
    jsonb_agg(jsonb_build_object('tenant_id', j.tenant_id, 'actor_id', j.actor_id, 'tokens', spent.tokens)) filter (where spent.tokens > 0)
  into v_new_messages, v_final, v_spent
  from counted t,
    lateral (select * from yoke_private.joins j where j.id = t.join_id limit 1) j,
    lateral (select coalesce((t.step #> '{trace,inputTokens}')::bigint, 0) + coalesce((t.step #> '{trace,outputTokens}')::bigint, 0)) spent (tokens);

  v_messages := yoke_private.append(v_new_messages);
  if v_final is not null then
    perform yoke_private.turns_end(v_final, 'done', null);
  end if;
  if coalesce(cardinality(v_final), 0) < cardinality(p_turn_ids) then
    perform yoke_private.calls_open(m, p_steps[array_position(p_turn_ids, m.turn_id)] -> 'calls')
    from unnest(v_messages) m where m.turn_id <> all (coalesce(v_final, '{}'));
  end if;
  if v_spent is not null then
    -- In one order, since every worker that runs an agent updates the same row.
    perform yoke_private.usage_add(s.tenant_id, s.actor_id, sum(s.tokens)::bigint)
    from jsonb_to_recordset(v_spent) s (tenant_id text, actor_id uuid, tokens bigint)
    group by s.actor_id, s.tenant_id order by s.actor_id;
  end if;
end $$;
