-- The one write path: numbers and stores messages, starts the turns they call for, queues their copies and announces
-- them. Returns them in the order given. The caller has checked them and holds their conversations' locks.
--
-- Arrays are matched with array_position rather than joined, which keeps every plan a plain index lookup.
create or replace function yoke_private.append(p_new_messages yoke_private.new_message[]) returns yoke.messages[]
language plpgsql as $$
declare
  v_tick constant interval := '1 microsecond';
  v_new yoke_private.new_message;
  v_message yoke.messages;
  v_messages yoke.messages[];
  v_has_links boolean;
  v_at integer;
  -- One element for each conversation:
  v_ids uuid[] := '{}';
  v_counts integer[];
  v_seqs integer[];
  v_times timestamptz[];
  v_has_input boolean[];
  -- One element for each monologue that gets input to answer:
  v_needs_turn uuid[] := '{}';
  v_requesters uuid[] := '{}';
  -- One element for each turn that starts:
  v_started_in uuid[];
  v_started uuid[];
begin
  if coalesce(cardinality(p_new_messages), 0) = 0 then
    return '{}';
  end if;

  -- 1. Count each conversation's messages, and see who asks for an answer.
  foreach v_new in array p_new_messages loop
    v_at := coalesce(array_position(v_ids, v_new.conversation_id), cardinality(v_ids) + 1);
    v_ids[v_at] := v_new.conversation_id;
    v_counts[v_at] := coalesce(v_counts[v_at], 0) + 1;
    v_has_links := v_has_links or v_new.relations is not null
      or v_new.body -> 'meta' ? 'clientMsgId' or v_new.body @? '$.parts[*].blobId';
    continue when v_new.gate is distinct from 'answer' or v_new.turn_id is not null;
    v_at := array_position(v_needs_turn, v_new.conversation_id);
    if v_at is null then
      v_needs_turn := array_append(v_needs_turn, v_new.conversation_id);
      v_requesters := array_append(v_requesters, yoke_private.asker(v_new.body, v_new.trace));
    elsif v_new.body #> '{meta,followUp}' is distinct from 'true' and v_new.trace -> 'ownTurn' is null
      and v_requesters[v_at] is distinct from yoke_private.asker(v_new.body, v_new.trace) then
      v_requesters[v_at] := null;
    end if;
  end loop;

  -- 2. Reserve their seqs and times, and start a turn where none is live.
  with heads as (
    update yoke.conversations c set
      last_seq = c.last_seq + v_counts[array_position(v_ids, c.id)],
      last_message_at = greatest(yoke_private.clock(), c.last_message_at)
        + v_counts[array_position(v_ids, c.id)] * v_tick
    where c.id = any (v_ids)
    returning c.id, c.last_seq, c.last_message_at, v_counts[array_position(v_ids, c.id)] as added
  )
  select array_agg(h.id), array_agg(h.last_seq - h.added), array_agg(h.last_message_at - h.added * v_tick)
  into v_ids, v_seqs, v_times from heads h;
  if v_needs_turn <> '{}' then
    select array_agg(t.monologue_id), array_agg(t.id) into v_started_in, v_started
    from yoke_private.turns_start(v_needs_turn, v_requesters) t;
  end if;

  -- 3. Number each message, and give input to the turn that it started.
  foreach v_new in array p_new_messages loop
    v_at := array_position(v_ids, v_new.conversation_id);
    v_seqs[v_at] := v_seqs[v_at] + 1;
    v_times[v_at] := v_times[v_at] + v_tick;
    if v_new.gate = 'answer' and v_new.turn_id is null then
      v_new.turn_id := v_started[array_position(v_started_in, v_new.conversation_id)];
      if v_new.trace ? 'ownTurn' and yoke_private.asker(v_new.body, v_new.trace)
        is distinct from v_requesters[array_position(v_needs_turn, v_new.conversation_id)] then
        v_new.turn_id := null;
      end if;
      -- A follow-up waits for the live turn, unless it is the input that started it.
      if v_new.body #> '{meta,followUp}' = 'true' and (v_new.turn_id is null or v_has_input[v_at]) then
        v_new.turn_id := null;
        v_new.trace['heldBy'] := (
          select to_jsonb(t.id) from yoke_private.live_turns t where t.monologue_id = v_new.conversation_id
        );
      end if;
      v_has_input[v_at] := true;
    end if;
    v_message.id := yoke_private.new_id();
    v_message.seq := v_seqs[v_at];
    v_message.created_at := v_times[v_at];
    v_message.tenant_id := v_new.tenant_id;
    v_message.conversation_id := v_new.conversation_id;
    v_message.type := v_new.type;
    v_message.author_participant_id := v_new.author_participant_id;
    v_message.body := v_new.body;
    v_message.branch_id := v_new.branch_id;
    v_message.source_message_id := v_new.source_message_id;
    v_message.turn_id := v_new.turn_id;
    v_message.in_monologue := v_new.in_monologue;
    v_message.gate := v_new.gate;
    v_message.trace := v_new.trace;
    v_messages := array_append(v_messages, v_message);
  end loop;

  -- 4. Store and announce them, then queue their copies.
  with stored as (
    insert into yoke.messages select * from unnest(v_messages)
  )
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  select m.id, m.tenant_id, m.conversation_id, 'conversation.message.posted', jsonb_build_object('seq', m.seq),
    m.created_at
  from unnest(v_messages) m;

  if v_has_links then
    perform yoke_private.store_links(p_new_messages, v_messages);
  end if;
  perform yoke_private.outbox_enqueue(v_messages);
  return v_messages;
end $$;
