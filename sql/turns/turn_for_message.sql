create or replace function yoke.turn_for_message(tenant_id text, message_id uuid) returns setof yoke.turns
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_copies uuid[] := yoke_private.message_copies((yoke_private.find_message(tenant_id, message_id)).id);
  v_turn_ids uuid[] := array(select m.turn_id from yoke.messages m where m.id = any (v_copies));
begin
  return query select * from yoke.turns t where t.id = any (v_turn_ids) order by t.id;
end $$;

comment on function yoke.turn_for_message is
  'The turns that took or wrote a message, one for each agent. '
  'There is none until ingestion has run, or if no agent is to answer it.';
call yoke_private.allow('app', 'yoke.turn_for_message');
call yoke_private.pin_plans('yoke.turn_for_message');
