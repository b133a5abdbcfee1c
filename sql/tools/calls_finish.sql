-- Stores results, each {callId, output, isError, endsTurn, quotes, attachments}, for calls whose monologues are locked.
-- A call's first result stands. `quotes` lists messages whose text the output repeats, so that erasure finds it.
create or replace function yoke_private.calls_finish(p_results jsonb) returns void
language plpgsql as $$
declare
  v_result jsonb;
  v_quotes uuid[];
  v_call yoke_private.tool_calls;
  v_turn yoke_private.live_turns;
  v_new_messages yoke_private.new_message[];
  v_messages yoke.messages[];
  v_has_files boolean;
begin
  for v_result in select jsonb_array_elements(p_results) loop
    v_quotes := null;
    if v_result ? 'quotes' then
      v_quotes := array(
        select m.id from yoke.messages m
        where m.id = any (array(select jsonb_array_elements_text(v_result -> 'quotes')::uuid)) and m.erased_at is null
        for key share skip locked
      );
      if not to_jsonb(v_quotes) @> (v_result -> 'quotes') then
        v_result := v_result - 'attachments' || jsonb_build_object('isError', true, 'output', case
          when exists (
            select from yoke.messages m, yoke_private.tool_calls c
            where m.id = any (array(select jsonb_array_elements_text(v_result -> 'quotes')::uuid))
              and c.id = (v_result ->> 'callId')::uuid and m.erased_at < c.started_at
          ) then
            'The result quotes a message that had been erased, so it was dropped. The same call again will not help.'
          else 'A message was erased while the call ran. Call the tool again.'
        end);
      end if;
    end if;

    update yoke_private.tool_calls c set
      status = 'done', is_error = (v_result -> 'isError')::boolean, due_at = null, claimed_until = null,
      finished_at = yoke_private.clock(),
      decision = case c.decision when 'pending' then 'cancelled' else c.decision end
    where c.id = (v_result ->> 'callId')::uuid and c.status <> 'done'
    returning c.* into v_call;
    continue when not found;

    update yoke_private.live_turns t set
      crashes = case when t.crashes > 0 then yoke_private.crashes_after_progress(t.id, t.crashes) else 0 end,
      open_calls = t.open_calls - 1, ends_after_calls = t.ends_after_calls or v_result @> '{"endsTurn": true}'
    where t.id = v_call.turn_id returning t.* into v_turn;
    if v_turn.status = 'waiting' and v_turn.open_calls = 0 then
      perform yoke_private.turn_resume(v_turn.id);
    end if;
    v_new_messages := v_new_messages || yoke_private.new_message(
      v_turn.tenant_id, v_turn.monologue_id,
      yoke_private.normalise_body(jsonb_build_object('parts', jsonb_build_array(jsonb_build_object(
        'type', 'tool_result', 'toolCallId', v_call.tool_call_id, 'output', v_result -> 'output',
        'isError', v_call.is_error
      )))),
      p_in_monologue => true, p_turn_id => v_turn.id,
      p_relations => (
        select jsonb_agg(jsonb_build_object('relationType', 'mirror', 'targetMessageId', q)) from unnest(v_quotes) q
      )
    );
    if v_result -> 'attachments' <> 'null' or v_call.uploads is not null then
      v_has_files := true;
      v_new_messages[cardinality(v_new_messages)] := yoke_private.result_attach(
        v_new_messages[cardinality(v_new_messages)], v_call, v_result -> 'attachments'
      );
    end if;
  end loop;
  v_messages := yoke_private.append(v_new_messages);
  if v_has_files then
    perform yoke_private.forum_files_enqueue(v_messages);
  end if;
end $$;
