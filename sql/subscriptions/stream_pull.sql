-- Whoever locks a conversation's first row has the conversation: the row stays first for everyone else until that
-- commits.
create or replace function yoke.stream_pull(name text, max_rows integer default 100) returns setof yoke.stream rows 100
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_sort = off as $$
declare
  v_subscription yoke_private.subscriptions := yoke_private.find_subscription(name);
  v_room integer := yoke_private.check_page(max_rows);
  v_firsts cursor for
    select e.conversation_id from yoke_private.unpulled_events e
    where e.subscription_id = v_subscription.id and e.position = (
      select min(lane.position) from yoke_private.unpulled_events lane
      where lane.conversation_id = e.conversation_id and lane.subscription_id = e.subscription_id
    )
    order by e.position for update skip locked;
  v_row tid;
  v_taken tid[] := '{}';
begin
  if v_subscription.kind <> 'pull' then
    raise exception 'subscription % is a bridge''s: see yoke.deliveries', quote_literal(name) using errcode = 'YK400';
  end if;
  for v_first in v_firsts loop
    for v_row in
      select e.ctid from yoke_private.unpulled_events e
      where e.conversation_id = v_first.conversation_id and e.subscription_id = v_subscription.id
      order by e.position limit v_room
    loop
      -- An event that committed late can be first while another consumer holds those after it.
      perform from yoke_private.unpulled_events e where e.ctid = v_row for update skip locked;
      exit when not found;
      v_taken := v_taken || v_row;
      v_room := v_room - 1;
    end loop;
    exit when v_room = 0;
  end loop;
  return query
    with taken as (
      delete from yoke_private.unpulled_events e where e.ctid = any (v_taken) returning e.*
    )
    select (t.event).* from taken t order by t.position;
end $$;

comment on function yoke.stream_pull is
  'Takes a subscription''s next stream rows, in order within each conversation. '
  'Your commit acknowledges them, and a rollback puts them back. Never waits.';
call yoke_private.allow('app', 'yoke.stream_pull');
call yoke_private.pin_plans('yoke.stream_pull');
