-- Stores how an attempt is going, unless the delivery is no longer that attempt's. Safe to repeat.
-- p_progress has the new `status`, and `piecesSent` with `externalId`, or `error`, or neither; also `inDoubt` and
-- `delayMs`.
create or replace function yoke_private.delivery_record(p_id uuid, p_attempt integer, p_progress jsonb) returns void
language plpgsql set lock_timeout = '200ms' set enable_sort = off as $$
declare
  v_row yoke_private.deliveries;
begin
  update yoke_private.deliveries d set
    status = p.status,
    pieces_sent = coalesce(p."piecesSent", d.pieces_sent),
    failures = case when p."piecesSent" is null then d.failures + (p.error is not null)::integer else 0 end,
    error = case when p."piecesSent" is null then coalesce(left(p.error, 500), d.error) end,
    in_doubt_at = case when p."inDoubt" then yoke_private.now() when p."inDoubt" is null then d.in_doubt_at end,
    run_at = yoke_private.now() + coalesce(p."delayMs", 0) * interval '1 millisecond',
    finished_at = case when p.status not in ('pending', 'sending') then yoke_private.now() end
  from jsonb_to_record(p_progress) p (
    status text, "piecesSent" integer, error text, "inDoubt" boolean, "delayMs" float8
  )
  where d.id = p_id and d.attempts = p_attempt and d.status = 'sending'
  returning d.* into v_row;

  if v_row.message_id is not null and p_progress ? 'externalId' then
    insert into yoke_private.bridge_messages (tenant_id, bridge, external_id, message_id, changed_at)
    select v_row.tenant_id, s.name, p_progress ->> 'externalId', v_row.message_id, 0
    from yoke_private.subscriptions s where s.id = v_row.subscription_id
    on conflict do nothing;
  end if;
  if v_row.finished_at is not null then
    update yoke_private.deliveries d set run_at = coalesce(d.run_at, yoke_private.now()) where d.id = (
      select d.id from yoke_private.deliveries d
      where d.subscription_id = v_row.subscription_id and d.conversation_id = v_row.conversation_id
        and d.finished_at is null
      order by d.position limit 1
    );
  end if;
end $$;

call yoke_private.pin_plans('yoke_private.delivery_record');
