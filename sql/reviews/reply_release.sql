create or replace function yoke.reply_release(tenant_id text, reply_id uuid, decided_by text, text text default null)
returns setof yoke.turns rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_reply yoke_private.reviews := yoke_private.lock_reply(tenant_id, reply_id);
  v_edit text := nullif(text, (select h.text from yoke.held_replies h where h.id = reply_id));
  v_step yoke.messages := (select m from yoke_private.message_by_id(v_reply.message_id) m);
  v_forward text := v_step.trace ->> 'forward';
begin
  -- 1. Check the decision.
  perform yoke_private.check_name('decided_by', decided_by);
  if v_edit is not null then
    perform yoke_private.check_object('text', yoke_private.text_body(v_edit));
    if yoke_private.portable_parts(yoke_private.text_body(v_edit), false) is null then
      raise exception 'text must not be blank: to send nothing, call reply_discard' using errcode = 'YK400';
    elsif v_forward = 'none' or (v_forward = 'final' and v_reply.calls <> '[]') then
      raise exception 'an edit of reply % would never be sent, because the agent''s forward is "%"', reply_id, v_forward
        using errcode = 'YK409';
    end if;
  end if;

  -- 2. Store it on the step, and hand that to egress.
  perform yoke_private.reply_settle(v_reply, case when v_edit is null then 'released' else 'edited' end, decided_by);
  perform yoke_private.messages_mark(
    array[v_step.id], jsonb_strip_nulls(jsonb_build_object('verdict', 'release', 'sentText', v_edit))
  );
  perform yoke_private.outbox_enqueue(array(select m from yoke_private.message_by_id(v_step.id) m));

  -- 3. Go on as if the step had just been stored.
  if v_reply.calls = '[]' then
    perform yoke_private.turns_end(array[v_reply.turn_id], 'done', null);
  else
    update yoke_private.live_turns t set open_calls = jsonb_array_length(v_reply.calls) where t.id = v_reply.turn_id;
    perform yoke_private.calls_open(v_step, v_reply.calls);
    perform yoke_private.turn_resume(v_reply.turn_id);
  end if;
  return next yoke_private.find_turn(tenant_id, v_reply.turn_id);
end $$;

comment on function yoke.reply_release is
  'Sends a held reply, edited if text is given, and lets its calls run. Returns its turn.';
call yoke_private.allow('app', 'yoke.reply_release');
call yoke_private.pin_plans('yoke.reply_release');
