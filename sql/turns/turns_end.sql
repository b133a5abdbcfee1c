-- Ends turns whose monologues are locked, and starts the next wherever input or a chore is waiting.
create or replace function yoke_private.turns_end(p_turn_ids uuid[], p_status text, p_error text) returns void
language plpgsql as $$
declare
  v_waiting uuid[];
  v_with_chores yoke_private.live_turns[];
begin
  with ended as (
    delete from yoke_private.live_turns t where t.id = any (p_turn_ids) returning t.*, t as turn
  ), recorded as (
    insert into yoke_private.ended_turns (
      id, tenant_id, join_id, status, fence, steps, error, created_at, started_at, requester_actor_id
    )
    select t.id, t.tenant_id, t.join_id, p_status, t.fence, t.steps, p_error, t.created_at, t.started_at,
      t.requester_actor_id
    from ended t where not t.only_chores or p_status = 'failed'
    returning id, tenant_id, join_id
  ), announced as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, turn_id, turn_status)
    select 'egress', r.tenant_id, r.join_id, r.id, p_status from recorded r
  )
  select
    array_agg(t.monologue_id) filter (
      -- `offset 0` keeps this a probe for each turn, not a hash of all the waiting input.
      where exists (select from yoke_private.awaiting_input i where i.monologue_id = t.monologue_id offset 0)
    ),
    array_agg(t.turn) filter (where t.chores <> '{}' and not t.only_chores)
  into v_waiting, v_with_chores
  from ended t;
  perform yoke_private.wake('egress');

  if v_waiting is not null then
    -- The asker who has waited longest starts it, and taking the input compares the others with that one.
    perform yoke_private.turns_take_input(array_agg(t.id), array_agg(t.monologue_id))
    from yoke_private.turns_start(v_waiting, array(
      select (select i.asker_id from yoke_private.awaiting_input i where i.monologue_id = w.id order by i.seq limit 1)
      from unnest(v_waiting) with ordinality w (id, position) order by w.position
    )) t;
  end if;
  if v_with_chores is not null then
    perform yoke_private.chore_request(t.monologue_id, chore)
    from unnest(v_with_chores) t, yoke_private.join_by_id(t.join_id) j, unnest(t.chores) chore where j.state <> 'left';
  end if;
end $$;
