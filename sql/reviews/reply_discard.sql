create or replace function yoke.reply_discard(tenant_id text, reply_id uuid, decided_by text)
returns setof yoke.turns rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_turn_id uuid := (yoke_private.lock_reply(tenant_id, reply_id)).turn_id;
begin
  perform yoke_private.reply_drop(v_turn_id, 'discarded', yoke_private.check_name('decided_by', decided_by));
  perform yoke_private.turn_stop(t, 'cancelled', null, null) from yoke_private.live_turn_by_id(v_turn_id) t;
  return next yoke_private.find_turn(tenant_id, v_turn_id);
end $$;

comment on function yoke.reply_discard is
  'Drops a held reply: nothing of it is sent, its calls do not run, and its turn is cancelled. Returns that turn.';
call yoke_private.allow('app', 'yoke.reply_discard');
call yoke_private.pin_plans('yoke.reply_discard');
