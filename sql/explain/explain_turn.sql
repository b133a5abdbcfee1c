-- A turn from start to end, through every monologue that it has written to.
create or replace function yoke_private.explain_turn(p_turn_id uuid, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_turn yoke.turns := yoke_private.find_turn(p_join.tenant_id, p_turn_id);
  v_message yoke.messages;
  v_steps integer := 0;
  v_spoke boolean := false;
  v_has_handoff boolean;
begin
  for v_message in
    select m.* from yoke.conversations c join yoke.messages m on m.conversation_id = c.id
    where c.join_id = p_join.id and c.last_message_at >= v_turn.created_at
      and c.created_at <= coalesce(v_turn.finished_at, 'infinity')
      and m.source_message_id is null and (
        (m.turn_id = p_turn_id and m.gate is null and (m.author_participant_id is not null or m.trace ? 'forumFiles'))
        or (m.trace ->> 'note' = 'summary'
          and m.created_at between v_turn.started_at and coalesce(v_turn.finished_at, 'infinity'))
      )
    order by c.generation, m.seq
  loop
    if v_message.trace ->> 'note' = 'summary' then
      return next (
        v_message.created_at, 'compaction', 'The history was summarised.', p_turn_id, v_message.id
      )::yoke_private.finding;
      continue;
    elsif v_message.trace ? 'forumFiles' then
      return query select * from yoke_private.explain_copy(v_message, p_join, p_is_files => true);
      continue;
    elsif v_message.trace ->> 'note' = 'failure' then
      return next (
        v_message.created_at, 'notice', 'The failure notice was written.', p_turn_id, v_message.id
      )::yoke_private.finding;
    else
      v_steps := v_steps + 1;
      return next (v_message.created_at, 'step', format(
        case when v_message.trace ? 'byHook' then 'Step %s is the reply of a prepare hook.'
          else 'Step %s used %s input and %s output tokens.'
        end,
        v_steps, coalesce(v_message.trace ->> 'inputTokens', '0'), coalesce(v_message.trace ->> 'outputTokens', '0')
      ), p_turn_id, v_message.id)::yoke_private.finding;
    end if;
    v_spoke := v_spoke or v_message.erased_at is not null
      or yoke_private.portable_parts(v_message.body, false) is not null;
    return query select * from yoke_private.explain_review(v_message.id);
    return query select * from yoke_private.explain_copy(v_message, p_join, p_is_files => false);
    return query select * from yoke_private.explain_citations(v_message, p_join);
    return query select * from yoke_private.explain_calls(v_message.id);
    return query select * from yoke_private.explain_delegations(v_message.id);
  end loop;
  return query select * from yoke_private.explain_handoff(p_turn_id, p_join);
  v_has_handoff := found;

  return next (coalesce(v_turn.finished_at, yoke_private.clock()), 'turn_' || v_turn.status, concat_ws(' ',
    case v_turn.status
      when 'queued' then case
        when exists (select from yoke_private.gate_waits w where w.turn_id = p_turn_id)
          then 'The turn is waiting for its model.'
        when exists (select from yoke_private.live_turn_by_id(p_turn_id) t where t.failures + t.outages + t.crashes > 0)
          and v_turn.error is not null then 'The step will be tried again.'
        else 'The turn is waiting for a worker.'
      end
      when 'running' then 'The turn is running.'
      when 'waiting' then case
        when exists (
          select from yoke_private.tool_calls c where c.turn_id = p_turn_id and c.kind = 'agent' and c.status <> 'done'
        ) then 'The turn is waiting for a sub-agent.'
        when (select r.due_at from yoke_private.reviews r where r.turn_id = p_turn_id and r.step = v_turn.steps)
          is not null then 'The turn is waiting for reply_release or reply_discard.'
        when v_has_handoff then 'The turn is waiting to hand the conversation over.'
        else 'The turn is waiting for an approval or an external tool.'
      end
      when 'done' then case
        when v_turn.output is not null then 'The turn is done, and its output is in yoke.turns.'
        when v_spoke or v_has_handoff then 'The turn is done.'
        else 'The turn is done, and the model chose to say nothing.'
      end
      when 'failed' then 'The turn failed.'
      when 'cancelled' then 'The turn was cancelled.'
    end,
    format('Steps: %s. Tokens: %s input, %s output.', v_turn.steps, v_turn.input_tokens, v_turn.output_tokens),
    'Error: ' || v_turn.error
  ), p_turn_id, null)::yoke_private.finding;
end $$;
