create or replace function yoke.turn_for_message(tenant_id text, message_id uuid) returns setof yoke.turns
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_message yoke.messages := yoke_private.find_message(tenant_id, message_id);
  v_turn_ids uuid[];
begin
  with recursive copies (id, turn_id) as (
    select v_message.id, v_message.turn_id
    union all
    select m.id, m.turn_id from copies c join yoke.messages m on m.source_message_id = c.id
  )
  select array_agg(c.turn_id) into v_turn_ids from copies c;
  return query select * from yoke.turns t where t.id = any (v_turn_ids) order by t.id;
end $$;

comment on function yoke.turn_for_message is
  'The turns that took or wrote a message, one for each agent. There is none until ingestion has run, or if no agent is to answer it.';
call yoke_private.allow('app', 'yoke.turn_for_message');
call yoke_private.pin_plans('yoke.turn_for_message');
