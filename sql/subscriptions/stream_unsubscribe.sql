create or replace function yoke.stream_unsubscribe(name text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_id uuid := (yoke_private.find_subscription(name)).id;
begin
  -- Posts and consumers may still be adding and taking its rows, so those are left to subscriptions_prune.
  delete from yoke_private.subscriptions s where s.id = v_id;
end $$;

comment on function yoke.stream_unsubscribe is
  'Ends a subscription, or that of a bridge that is no longer configured, and discards its queue.';
call yoke_private.allow('app', 'yoke.stream_unsubscribe');
