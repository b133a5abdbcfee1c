-- Gives a worker the due deliveries that are first in their lanes. p_room says how many it can take for each bridge,
-- and p_held which it already has.
-- Sorting is off so that a lane's first row is read from its index, whatever the statistics say.
create or replace function yoke_private.deliveries_claim(
  p_worker_id uuid, p_room jsonb, p_held uuid[], out claims jsonb, out more boolean
)
language plpgsql set enable_sort = off as $$
declare
  v_bridge record;
  v_row yoke_private.deliveries;
  v_first uuid;
  v_claims jsonb[] := '{}';
begin
  more := false;
  update yoke_private.deliveries d
  set status = 'pending', in_doubt_at = case when d.in_doubt_at is not null then yoke_private.now() end
  where d.id = any (array(
    select d.id from yoke_private.deliveries d
    where d.status = 'sending' and d.id <> all (p_held)
      and (d.worker_id = p_worker_id or d.worker_id not in (select w.id from yoke_private.workers w))
    for update skip locked
  ));

  for v_bridge in
    select s.id, s.name, (p_room ->> s.name)::integer as room from yoke_private.subscriptions s
    where p_room ? s.name and exists (select from yoke_private.workers w where w.id = p_worker_id)
  loop
    for v_row in
      select * from yoke_private.deliveries d
      where d.subscription_id = v_bridge.id and d.status = 'pending' and d.run_at <= yoke_private.now()
      order by d.run_at limit v_bridge.room for update skip locked
    loop
      select d.id into v_first from yoke_private.deliveries d
      where d.subscription_id = v_bridge.id and d.conversation_id = v_row.conversation_id and d.finished_at is null
      order by d.position limit 1;
      if v_first = v_row.id then
        update yoke_private.deliveries d
        set status = 'sending', worker_id = p_worker_id, attempts = d.attempts + 1, run_at = yoke_private.now()
        where d.id = v_row.id;
        v_claims := v_claims || jsonb_build_object(
          'bridge', v_bridge.name, 'attempt', v_row.attempts + 1, 'failures', v_row.failures,
          'piecesSent', v_row.pieces_sent,
          'ageMs', 1000 * date_part('epoch', yoke_private.now() - v_row.queued_at),
          'inDoubtMs', 1000 * date_part('epoch', yoke_private.now() - v_row.in_doubt_at),
          'delivery', yoke_private.delivery_content(v_row)
        );
      else
        -- Taken off the due list, or a dead destination's queue would be walked at every poll. The lock makes
        -- sure that the first has yet to finish, and so will wake the next.
        -- (Asking by finished_at would invite a scan of the lanes.)
        perform from yoke_private.deliveries d
        where d.id = v_first and d.status in ('pending', 'sending') for share skip locked;
        continue when not found;
        update yoke_private.deliveries d set run_at = null where d.id = v_row.id;
        more := true;
      end if;
    end loop;
  end loop;
  claims := to_jsonb(v_claims);
end $$;

call yoke_private.pin_plans('yoke_private.deliveries_claim');
