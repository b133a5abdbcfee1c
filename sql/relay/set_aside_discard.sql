create or replace function yoke.set_aside_discard(tenant_id text, id bigint) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_row yoke_private.outbox := yoke_private.lock_set_aside(tenant_id, id);
begin
  delete from yoke_private.outbox o where o.stage = v_row.stage and o.id = v_row.id;
  perform yoke_private.emit(
    j.tenant_id, j.forum_id, 'conversation.copy.discarded',
    jsonb_build_object('stage', v_row.stage, 'messageId', v_row.message_id, 'actorId', j.actor_id)
  ) from yoke_private.joins j where j.id = v_row.join_id;
  perform yoke_private.delegation_settle(d.call_id)
  from yoke_private.delegations d where d.child_turn_id = v_row.turn_id and v_row.message_id is null;
  perform yoke_private.wake(v_row.stage);
end $$;

comment on function yoke.set_aside_discard is
  'Gives up a row of yoke.set_aside, so that the rows behind it move on. '
  'The message stays where it is, and the stream records the loss.';
call yoke_private.allow('app', 'yoke.set_aside_discard');
call yoke_private.pin_plans('yoke.set_aside_discard');
