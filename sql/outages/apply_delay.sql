-- Sends turns back to the queue to wait for a model. Each is due again when a gate summons it, after its delay, or
-- when its time to wait is up, whichever is first.
create or replace function yoke_private.apply_delay(p_changes jsonb) returns void
language plpgsql as $$
declare
  v record;
  v_gates text[];
  v_delay interval;
begin
  for v in
    select c.*, t.tenant_id, t.join_id, t.fence, t.worker_id, j.forum_id, j.actor_id,
      t.outages + c."isTried"::integer as outages, t.was_delayed, t.only_chores,
      coalesce(t.delayed_at, case when c."isOutage" then yoke_private.clock() end) as delayed_at,
      -- What the provider said to this turn tells more than a gate does.
      case when c."isOutage" and not c."isTried" and t.outages > 0 then t.error end as own_error
    from jsonb_populate_recordset(null::yoke_private.delay_change, p_changes) c,
      yoke_private.live_turn_by_id(c."turnId") t, yoke_private.join_by_id(t.join_id) j
  loop
    -- 1. Join the queues.
    v_gates := array(select g.id from yoke_private.gates g where g.id = any (v.gates) for key share skip locked);
    delete from yoke_private.gate_waits w where w.turn_id = v."turnId";
    insert into yoke_private.gate_waits (
      turn_id, gate_id, tenant_id, join_id, fence, tokens, outages, worker_id, definition_version
    )
    select v."turnId", id, v.tenant_id, v.join_id, v.fence + 1, v.tokens, v.outages, v.worker_id, v."definitionVersion"
    from unnest(v_gates) id;
    if v_gates <> '{}' then
      perform yoke_private.wake('gates');
    end if;

    -- 2. Hand it back. A gate that has gone meanwhile is in nobody's way.
    v_delay := case when v_gates @> v.gates then v."delayMs" * interval '1 millisecond' else '0' end;
    if v."isOutage" then
      v_delay := least(v_delay, v.delayed_at + v."retryForMs" * interval '1 millisecond' - yoke_private.clock());
    end if;
    perform yoke_private.turn_release(v."turnId", 'queued', greatest(v_delay, '0'));
    update yoke_private.live_turns t set
      outages = v.outages, delayed_at = v.delayed_at, was_delayed = v.was_delayed or not v.only_chores,
      error = coalesce(v.own_error, left(v.error, 2000))
    where t.id = v."turnId";

    if not v.was_delayed and not v.only_chores then
      perform yoke_private.emit(
        v.tenant_id, v.forum_id, 'agent.turn.delayed', jsonb_build_object('turnId', v."turnId", 'actorId', v.actor_id)
      );
    end if;
  end loop;
end $$;
