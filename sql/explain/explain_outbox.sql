-- Why a copy that is still to be made has not been made. No row if none is queued.
create or replace function yoke_private.explain_outbox(p_stage text, p_join_id uuid, p_message_id uuid)
returns setof yoke_private.finding
language sql stable as $$
  select o.created_at, case when blocker.id is null then 'queued' else 'set_aside' end,
    case
      when blocker.id = o.id then format('Its %s failed, and is row %s of yoke.set_aside: %s', p_stage, o.id, o.error)
      when blocker.id is not null then format('Its %s waits behind row %s of yoke.set_aside.', p_stage, blocker.id)
      else format('It is waiting for %s.', p_stage)
        || case when exists (select from yoke_private.workers) then '' else ' No worker is running.' end
    end,
    o.turn_id, p_message_id
  from yoke_private.outbox_of(p_stage, (select j.tenant_id from yoke_private.joins j where j.id = p_join_id)) o
  left join lateral (
    select h.id from yoke_private.outbox h
    where h.retry_at is not null and h.stage || '' = p_stage and h.join_id = p_join_id order by h.id + 0 limit 1
  ) blocker on true
  where o.join_id = p_join_id and o.message_id = p_message_id
$$;
