-- Slow sends count too, so that a worker looks for any of its own that it does not know it has.
create or replace function yoke_private.is_due_delivery(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (
    -- `limit 1` makes it one probe of the index for each subscription.
    select from yoke_private.subscriptions s, lateral (
      select from yoke_private.deliveries d
      where d.subscription_id = s.id and d.status = 'pending' and d.run_at <= yoke_private.now() limit 1
    ) due
  ) or exists (
    select from yoke_private.deliveries d
    where d.status = 'sending' and (
      d.run_at < yoke_private.now() - interval '5 seconds'
      or d.worker_id not in (select w.id from yoke_private.workers w)
    ) and d.subscription_id in (select s.id from yoke_private.subscriptions s)
  );
end $$;
