-- The one write path: numbers and stores messages, starts the turns they call for, queues their copies and
-- announces them. Returns them in the order given. The caller has checked them and holds their conversations' locks.
--
-- Arrays are matched with array_position rather than joined, which keeps every plan a plain index lookup.
create or replace function yoke_private.append(p_new_messages yoke_private.new_message[]) returns yoke.messages[]
language plpgsql as $$
declare
  v_tick constant interval := '1 microsecond';
  v_new yoke_private.new_message;
  v_at integer;
  -- One element for each conversation:
  v_ids uuid[] := '{}';
  v_counts integer[];
  v_seqs integer[];
  v_times timestamptz[];
  v_has_input boolean[];
  v_needs_turn uuid[];
  v_started_in uuid[];
  v_started uuid[];
  v_has_links boolean;
  v_messages yoke.messages[];
begin
  if p_new_messages is null then
    return '{}';
  end if;
  foreach v_new in array p_new_messages loop
    v_at := coalesce(array_position(v_ids, v_new.conversation_id), cardinality(v_ids) + 1);
    v_ids[v_at] := v_new.conversation_id;
    v_counts[v_at] := coalesce(v_counts[v_at], 0) + 1;
    v_has_links := v_has_links or v_new.relations is not null
      or v_new.body -> 'meta' ? 'clientMsgId' or v_new.body @? '$.parts[*].blobId';
    if v_new.gate = 'answer' and v_new.turn_id is null then
      v_needs_turn := array_append(v_needs_turn, v_new.conversation_id);
    end if;
  end loop;

  with heads as (
    update yoke.conversations c set
      last_seq = c.last_seq + v_counts[array_position(v_ids, c.id)],
      last_message_at = greatest(yoke_private.clock(), c.last_message_at) + v_counts[array_position(v_ids, c.id)] * v_tick
    where c.id = any (v_ids)
    returning c.id, c.last_seq, c.last_message_at, v_counts[array_position(v_ids, c.id)] as added
  )
  select array_agg(h.id), array_agg(h.last_seq - h.added), array_agg(h.last_message_at - h.added * v_tick)
  into v_ids, v_seqs, v_times from heads h;
  if v_needs_turn is not null then
    select array_agg(t.monologue_id), array_agg(t.id) into v_started_in, v_started from yoke_private.turns_start(v_needs_turn) t;
  end if;

  foreach v_new in array p_new_messages loop
    v_at := array_position(v_ids, v_new.conversation_id);
    v_seqs[v_at] := v_seqs[v_at] + 1;
    v_times[v_at] := v_times[v_at] + v_tick;
    if v_new.gate = 'answer' and v_new.turn_id is null then
      v_new.turn_id := v_started[array_position(v_started_in, v_new.conversation_id)];
      -- A follow-up waits for the live turn, unless it is the input that started it.
      if v_new.body #> '{meta,followUp}' = 'true' and (v_new.turn_id is null or v_has_input[v_at]) then
        v_new.turn_id := null;
        v_new.trace['heldBy'] := (select to_jsonb(t.id) from yoke_private.live_turns t where t.monologue_id = v_new.conversation_id);
      end if;
      v_has_input[v_at] := true;
    end if;
    v_messages := array_append(v_messages, row(
      yoke_private.new_id(), v_new.tenant_id, v_new.conversation_id, v_seqs[v_at], v_new.type, v_new.author_participant_id,
      v_new.body, v_new.branch_id, v_times[v_at], null, v_new.source_message_id, v_new.turn_id, v_new.in_monologue,
      v_new.gate, v_new.trace
    )::yoke.messages);
  end loop;

  with stored as (
    insert into yoke.messages select * from unnest(v_messages)
  )
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  select m.id, m.tenant_id, m.conversation_id, 'conversation.message.posted', jsonb_build_object('seq', m.seq), m.created_at
  from unnest(v_messages) m;

  if v_has_links then
    perform yoke_private.store_links(p_new_messages, v_messages);
  end if;
  perform yoke_private.outbox_enqueue(v_messages);
  return v_messages;
end $$;
