create or replace function yoke.conversation_reply_progress(
  tenant_id text, conversation_id uuid, message_id uuid default null
) returns table (
  post_id uuid, seq integer, branch_id uuid, turn_ids uuid[], is_pending boolean, has_failed boolean, last_seq integer
) rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_copies uuid[];
begin
  last_seq := (yoke_private.check_reader(tenant_id, conversation_id)).last_seq;
  message_id := coalesce(message_id, (
    select m.id from yoke.messages m
    where m.conversation_id = conversation_id and m.seq > last_seq - 1000
      and m.type in ('message', 'reply') and m.turn_id is null
      and (v_member is null or yoke_private.actor_of(m.author_participant_id) = v_member)
    order by m.seq desc limit 1
  ));
  select m.id, m.seq, m.branch_id into post_id, seq, branch_id
  from yoke_private.message_by_id(message_id) m where m.conversation_id = conversation_id;
  if not found then
    return;
  end if;

  v_copies := yoke_private.message_copies(post_id);
  turn_ids := array(
    select distinct m.turn_id from yoke.messages m where m.id = any (v_copies) and m.turn_id is not null
    order by m.turn_id
  );
  is_pending := exists (select from yoke_private.live_turns t where t.id = any (turn_ids))
    or exists (
      select from yoke_private.awaiting_input i
      where i.id = any (v_copies)
        -- `offset 0` keeps this a probe for each copy, not a hash of all the live turns.
        and exists (select from yoke_private.live_turns t where t.monologue_id = i.monologue_id offset 0)
    )
    or exists (select from yoke_private.outbox_of('ingestion', tenant_id) o where o.message_id = post_id)
    or exists (
      select from yoke_private.outbox_of('egress', tenant_id) o
      where o.message_id = post_id or (o.turn_id = any (turn_ids) and o.message_id is not null)
    );
  has_failed := exists (select from yoke_private.ended_turns t where t.id = any (turn_ids) and t.status = 'failed');
  return next;
end $$;

comment on function yoke.conversation_reply_progress is
  'How far agents are with a post; by default the caller''s latest. '
  'Once is_pending is false, their replies are at or before last_seq. No row if there is no such post.';
call yoke_private.allow('member', 'yoke.conversation_reply_progress');
call yoke_private.pin_plans('yoke.conversation_reply_progress');
