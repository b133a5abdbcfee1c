create or replace function yoke_private.find_subscription(p_name text) returns yoke_private.subscriptions
language plpgsql stable as $$
declare
  v_subscription yoke_private.subscriptions;
begin
  select * into v_subscription from yoke_private.subscriptions s where s.name = p_name;
  if not found then
    raise exception 'subscription % was not found', quote_nullable(p_name) using errcode = 'YK404';
  end if;
  return v_subscription;
end $$;
