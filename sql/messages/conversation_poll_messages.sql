create or replace function yoke.conversation_poll_messages(reads jsonb, max_rows integer default 100)
returns table (item integer, message yoke.messages)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
  max_rows := yoke_private.check_page(max_rows);
  reads := yoke_private.check_type('reads', reads, 'array');
  return query
    select (r.position - 1)::integer, found.message
    from rows from (
      jsonb_to_recordset(reads) as (
        "tenantId" text, "conversationId" uuid, "viewerActorId" uuid, "branchId" uuid, "afterSeq" bigint,
        "afterId" uuid
      )
    ) with ordinality r (tenant_id, conversation_id, viewer_actor_id, branch_id, after_seq, after_id, position)
    -- `offset 0` checks each read once, and not again for each use of the answer.
    cross join lateral (
      select yoke_private.is_active(r.tenant_id, r.conversation_id, r.viewer_actor_id) and (
        r.branch_id is null
        or exists (select from yoke.branches b where b.id = r.branch_id and b.conversation_id = r.conversation_id)
      ) as allowed,
      -- Ids rise with time, so if the reader's last message has been lost, this passes back over those in its place.
      case when r.after_id is null then r.after_seq else coalesce((
        select m.seq from yoke.messages m
        where m.conversation_id = r.conversation_id and m.seq <= r.after_seq and m.id <= r.after_id
        order by m.seq desc limit 1
      ), 0) end as after_seq
      offset 0
    ) a
    cross join lateral (
      select m from yoke_private.timeline_first(r.conversation_id, r.branch_id, a.after_seq, null, max_rows) m
      where a.allowed
      union all
      select null where not a.allowed
    ) found (message);
end $$;

comment on function yoke.conversation_poll_messages is
  'Reads on in many conversations at once. reads is [{tenantId, conversationId, viewerActorId, branchId, afterSeq}], '
  'and item counts them from 0. A read that conversation_list_messages would refuse gives one row with a null message. '
  'A read may add afterId, the id at afterSeq: if a failover has lost that, it goes on from the last message kept.';
call yoke_private.allow('app', 'yoke.conversation_poll_messages');
call yoke_private.pin_plans('yoke.conversation_poll_messages');
