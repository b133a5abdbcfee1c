-- Turns messages, and all that repeat them, into tombstones. Then each table does what it has declared.
create or replace function yoke_private.erase_attempt(p_tenant_id text, p_message_ids uuid[], p_forum_wait text)
returns void
language plpgsql as $$
declare
  v_ids uuid[] := yoke_private.erasure_lock(p_message_ids, p_forum_wait);
  v_erased yoke.messages[];
  v_turn_ids uuid[];
  v_scope yoke_private.removal_scope;
begin
  with erased as (
    update yoke.messages m set
      body = '{"parts": []}', erased_at = yoke_private.clock(), trace = m.trace - 'author' - 'timeZone',
      gate = case when m.gate = 'answer' and m.turn_id is null then 'erased' else m.gate end
    where m.id = any (v_ids) and m.erased_at is null
    returning m
  )
  select array_agg(e.m order by (e.m).conversation_id, (e.m).seq), array_agg((e.m).turn_id)
  into v_erased, v_turn_ids from erased e;

  -- The current monologues too: a summary that is being written from an older one must be refused.
  update yoke.conversations c set erasures = c.erasures + 1 where c.id = any (array(
    select unnest(array[e.id, (select j.monologue_id from yoke_private.joins j where j.id = e.join_id)])
    from yoke.conversations e where e.id = any (array(select m.conversation_id from unnest(v_erased) m))
  ));
  perform yoke_private.emit(
    m.tenant_id, m.conversation_id, 'conversation.message.erased', jsonb_build_object('messageId', m.id, 'seq', m.seq)
  )
  from unnest(v_erased) m;

  v_scope.tenant_id := p_tenant_id;
  v_scope.message_ids := v_ids;
  v_scope.turn_ids := v_turn_ids;
  perform yoke_private.rules_apply('on_erase', v_scope);
end $$;
