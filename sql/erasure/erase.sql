-- Turns messages, and all that repeat them, into tombstones.
create or replace function yoke_private.erase(p_tenant_id text, p_message_ids uuid[]) returns void
language plpgsql as $$
declare
  v_ids uuid[] := yoke_private.erasure_lock(p_tenant_id, p_message_ids);
  v_erased yoke.messages[];
  v_turn_ids uuid[];
  v_blob_ids uuid[];
begin
  with erased as (
    update yoke.messages m set
      body = '{"parts": []}', erased_at = yoke_private.clock(), trace = m.trace - 'author',
      gate = case when m.gate = 'answer' and m.turn_id is null then 'erased' else m.gate end
    where m.id = any (v_ids) and m.erased_at is null
    returning m
  )
  select array_agg(e.m), array_agg((e.m).turn_id) into v_erased, v_turn_ids from erased e;

  -- The current monologues too: a summary that is being written from an older one must be refused.
  update yoke.conversations c set erasures = c.erasures + 1 where c.id = any (array(
    select unnest(array[e.id, (select j.monologue_id from yoke_private.joins j where j.id = e.join_id)])
    from yoke.conversations e where e.id = any (array(select m.conversation_id from unnest(v_erased) m))
  ));
  perform yoke_private.emit(
    m.tenant_id, m.conversation_id, 'conversation.message.erased', jsonb_build_object('messageId', m.id, 'seq', m.seq)
  )
  from unnest(v_erased) m;

  -- A turn cannot go on without its calls, or with nothing left to answer.
  perform yoke_private.turn_stop(t, 'cancelled', null, null) from yoke_private.live_turns t
  where t.id = any (v_turn_ids) and (
    exists (
      select from yoke_private.tool_calls c where c.turn_id = t.id and c.status <> 'done' and c.message_id = any (v_ids)
    )
    or not yoke_private.turn_has_input(t.id, t.monologue_id)
  );
  -- A follow-up's prompt is the input of the call that scheduled it.
  delete from yoke_private.schedules s
  where s.id = any (array(select c.id from yoke_private.tool_calls c where c.message_id = any (v_ids)));
  -- The draft of a step that is over repeats that step's text.
  delete from yoke_private.draft_chunks d
  where d.turn_id = any (v_turn_ids)
    and (select t.steps from yoke_private.live_turns t where t.id = d.turn_id) is distinct from d.steps;
  -- A provider's error can quote the input.
  update yoke_private.live_turns t set error = '(erased)' where t.id = any (v_turn_ids) and t.error is not null;
  update yoke_private.ended_turns t set error = '(erased)' where t.id = any (v_turn_ids) and t.error is not null;

  with unused as (
    delete from yoke_private.blob_uses u where u.message_id = any (v_ids) returning u.blob_id
  )
  select array_agg(u.blob_id) into v_blob_ids from unused u;
  perform yoke_private.blobs_release(v_blob_ids);
end $$;
