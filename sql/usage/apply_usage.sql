-- Records model calls. Their turn may be over and its forum gone, but nothing is written for a deleted tenant.
create or replace function yoke_private.apply_usage(p_changes jsonb) returns void
language plpgsql as $$
declare
  v_calls yoke_private.usage[];
begin
  with stored as (
    insert into yoke_private.usage as u (
      turn_id, fence, ordinal, conversation_id, requester_actor_id, tenant_id, agent, model, purpose,
      input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost, child_conversation_id
    )
    select c."turnId", c.fence, c.ordinal, coalesce(c."rootId", c."conversationId"), c."requesterActorId",
      agent.tenant_id, agent.name,
      left(c.model, 255), c.purpose, c."inputTokens", c."cacheReadTokens", c."cacheWriteTokens", c."outputTokens",
      c."reasoningTokens", trim_scale(round(c.cost, 10)), case when c."rootId" is not null then c."conversationId" end
    from jsonb_populate_recordset(null::yoke_private.usage_change, p_changes) c, lateral (
      -- tenant_delete takes the agents before the usage, so with this lock it either sees these rows or prevents them.
      select i.tenant_id, i.name from yoke.actor_instances i where i.actor_id = c."actorId" for key share skip locked
    ) agent
    on conflict do nothing
    returning u
  )
  select array_agg(s.u) into v_calls from stored s;
  perform yoke_private.usage_days_add(v_calls);
end $$;
