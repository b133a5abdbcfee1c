create or replace function yoke.conversation_poll_activity(watches jsonb)
returns table (
  item integer, last_seq integer, erasures integer, erased_seqs jsonb, viewers_gone jsonb, turns jsonb, drafts jsonb,
  last_message_at text, kept_seq integer
)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.forums_watch(array(select (w ->> 'conversationId')::uuid from jsonb_array_elements(watches) w));
  -- One statement, so that a draft is gone only once last_seq covers the message that took its place.
  return query
    select (w.position - 1)::integer, c.last_seq, c.erasures,
      case when c.erasures <> w.erasures or kept.seq is not null then (
        select jsonb_agg(m.seq order by m.seq)
        from yoke.messages m where m.conversation_id = c.id and m.erased_at is not null
      ) end,
      to_jsonb(
        array(select id from unnest(w.viewer_actor_ids) id where not yoke_private.is_active(w.tenant_id, c.id, id))
      ),
      to_jsonb(live.turns),
      (
        -- `offset 0` reads each draft once, and not again for the condition.
        select coalesce(jsonb_object_agg(d.turn_id, d.draft), '{}') from (
          select turn_id, yoke_private.draft_read(w.tenant_id, turn_id::uuid, w.drafts -> turn_id) as draft
          from (select t ->> 'id' from unnest(live.turns) t union select jsonb_object_keys(w.drafts)) ids (turn_id)
          where w.drafts is not null
          offset 0
        ) d
        where d.draft is not null
      ),
      to_json(c.last_message_at) #>> '{}', kept.seq
    from rows from (jsonb_to_recordset(watches) as (
      "tenantId" text, "conversationId" uuid, "branchId" uuid, "viewerActorIds" uuid[], erasures integer, drafts jsonb,
      "lastSeq" integer, "lastMessageAt" timestamptz
    )) with ordinality w (
      tenant_id, conversation_id, branch_id, viewer_actor_ids, erasures, drafts, last_seq, last_message_at, position
    ),
    -- Each `limit 1` makes a join one lookup by key, and `offset 0` lists the turns once for both their uses.
    lateral (select * from yoke.conversations c where c.id = w.conversation_id and c.tenant_id = w.tenant_id limit 1) c,
    -- Messages that came in the place of lost ones are later than the last that the reader knows.
    lateral (
      select case when w.last_message_at is not null and w.last_message_at is distinct from c.last_message_at then
        nullif(coalesce((
          select m.seq from yoke.messages m
          where m.conversation_id = c.id and m.seq <= w.last_seq and m.created_at <= w.last_message_at
          order by m.seq desc limit 1
        ), 0), w.last_seq)
      end as seq
      offset 0
    ) kept,
    lateral (
      select array(
        select jsonb_build_object('id', t.id, 'participantId', j.forum_participant_id, 'status', t.status)
        from yoke_private.joins j,
          lateral (select * from yoke_private.live_turns t where t.monologue_id = j.monologue_id limit 1) t
        where coalesce(j.branch_id, j.forum_id) = coalesce(w.branch_id, c.id) and j.forum_id = c.id
          and not t.only_chores
        order by t.id
      ) as turns
      offset 0
    ) live;
end $$;

comment on function yoke.conversation_poll_activity is
  'What the HTTP server''s streams need, for many timelines at once, and a claim on their drafts. '
  'watches is [{tenantId, conversationId, branchId, viewerActorIds, erasures, drafts, lastSeq, lastMessageAt}], and '
  'item counts them from 0. A conversation that is gone gives no row. kept_seq is null unless messages up to lastSeq '
  'have been lost, as in a failover, and is then the last that was not. With drafts null, none is read.';
call yoke_private.allow('app', 'yoke.conversation_poll_activity');
call yoke_private.pin_plans('yoke.conversation_poll_activity');
