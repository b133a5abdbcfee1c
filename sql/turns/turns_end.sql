-- Ends turns whose monologues are locked, and starts the next wherever input or a compaction is waiting.
create or replace function yoke_private.turns_end(p_turn_ids uuid[], p_status text, p_error text) returns void
language plpgsql as $$
declare
  v_waiting uuid[];
  v_to_compact uuid[];
begin
  with ended as (
    delete from yoke_private.live_turns t where t.id = any (p_turn_ids) returning t.*
  ), recorded as (
    insert into yoke_private.ended_turns (
      id, tenant_id, join_id, status, fence, steps, input_tokens, output_tokens, error, created_at, started_at
    )
    select t.id, t.tenant_id, t.join_id, p_status, t.fence, t.steps, t.input_tokens, t.output_tokens, p_error, t.created_at, t.started_at
    from ended t where not t.only_compacts or p_status = 'failed'
    returning id, tenant_id, join_id
  ), announced as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, turn_id, turn_status)
    select 'egress', r.tenant_id, r.join_id, r.id, p_status from recorded r
  )
  select
    array_agg(t.monologue_id) filter (where exists (select from yoke_private.awaiting_input i where i.monologue_id = t.monologue_id offset 0)),
    array_agg(t.monologue_id) filter (
      where t.compaction_requested and not t.only_compacts and (select j.state from yoke_private.joins j where j.id = t.join_id) <> 'left'
    )
  into v_waiting, v_to_compact
  from ended t;
  perform yoke_private.wake('egress');

  if v_waiting is not null then
    perform yoke_private.turns_take_input(array_agg(t.id), array_agg(t.monologue_id)) from yoke_private.turns_start(v_waiting) t;
  end if;
  if v_to_compact is not null then
    perform yoke_private.compaction_request(v_to_compact);
  end if;
end $$;
