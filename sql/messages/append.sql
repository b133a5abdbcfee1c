-- The one write path: numbers and stores messages, starts the turns they call for, queues their copies and
-- announces them. Returns them in the order given. The caller has checked them and holds their conversations' locks.
--
-- Arrays are matched with array_position rather than joined, which keeps every plan a plain index lookup.
create or replace function yoke_private.append(p_drafts yoke_private.draft[]) returns yoke.messages[]
language plpgsql as $$
declare
  v_ids uuid[];
  v_counts integer[];
  v_needs_turn uuid[];
  v_has_links boolean;
  v_seqs integer[];
  v_times timestamptz[];
  v_started_in uuid[];
  v_started uuid[];
  v_messages yoke.messages[];
begin
  if p_drafts is null then
    return '{}';
  end if;
  select array_agg(g.id), array_agg(g.count), array_agg(g.id) filter (where g.needs_turn), bool_or(g.has_links)
  into v_ids, v_counts, v_needs_turn, v_has_links
  from (
    select d.conversation_id as id, count(*), bool_or(d.gate = 'answer' and d.turn_id is null) as needs_turn,
      bool_or(d.relations is not null or d.body -> 'meta' ? 'clientMsgId' or d.body @? '$.parts[*].blobId') as has_links
    from unnest(p_drafts) d group by d.conversation_id
  ) g;

  with heads as (
    update yoke.conversations c set
      last_seq = c.last_seq + v_counts[array_position(v_ids, c.id)],
      last_message_at = greatest(clock_timestamp(), c.last_message_at)
        + v_counts[array_position(v_ids, c.id)] * interval '1 microsecond'
    where c.id = any (v_ids)
    returning c.id, c.last_seq, c.last_message_at
  )
  select array_agg(h.id), array_agg(h.last_seq), array_agg(h.last_message_at) into v_ids, v_seqs, v_times from heads h;

  if v_needs_turn is not null then
    select array_agg(t.monologue_id), array_agg(t.id) into v_started_in, v_started from yoke_private.turns_start(v_needs_turn) t;
  end if;

  select array_agg(row(
    yoke_private.new_id(), d.tenant_id, d.conversation_id, v_seqs[d.head] - d.later, d.type, d.author_participant_id, d.body,
    d.branch_id, v_times[d.head] - d.later * interval '1 microsecond', null, d.source_message_id,
    coalesce(d.turn_id, case when d.gate = 'answer' and not d.held then d.started end), d.in_monologue, d.gate,
    case when not d.held then d.trace else d.trace || jsonb_build_object(
      'heldBy', (select t.id from yoke_private.live_turns t where t.monologue_id = d.conversation_id)
    ) end
  )::yoke.messages) into v_messages
  from (
    select d.*, array_position(v_ids, d.conversation_id) as head, s.started,
      (row_number() over (partition by d.conversation_id order by d.ordinality desc) - 1)::integer as later,
      -- A follow-up waits for the live turn, unless it is the input that started it.
      (d.gate = 'answer' and d.turn_id is null and d.body #> '{meta,followUp}' = 'true' and (
        s.started is null
        or d.ordinality > min(d.ordinality) filter (where d.gate = 'answer') over (partition by d.conversation_id)
      )) is true as held
    from unnest(p_drafts) with ordinality d, lateral (select v_started[array_position(v_started_in, d.conversation_id)]) s (started)
    order by d.ordinality
  ) d;

  with stored as (
    insert into yoke.messages select * from unnest(v_messages)
  )
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  select m.id, m.tenant_id, m.conversation_id, 'conversation.message.posted',
    jsonb_build_object('messageId', m.id, 'seq', m.seq), m.created_at
  from unnest(v_messages) m;

  if v_has_links then
    perform yoke_private.store_links(p_drafts, v_messages);
  end if;
  perform yoke_private.outbox_enqueue(v_messages);
  return v_messages;
end $$;
