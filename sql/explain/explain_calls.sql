-- The tool calls of one step, and who decided on them.
create or replace function yoke_private.explain_calls(p_step_id uuid) returns setof yoke_private.finding
language sql stable as $$
  select f.at, f.event, f.detail, c.turn_id, c.message_id
  -- `offset 0` finds the step's calls first, where the order would walk every call by id.
  from (select * from yoke_private.tool_calls c where c.message_id = p_step_id offset 0) c, lateral (
    select coalesce(c.decided_at, c.created_at), 'approval', c.name || case c.decision
      when 'pending' then format(
        ' is waiting for approval%s, as call %s.', case when c.asks_requester then ' by its requester' end, c.id
      )
      when 'expired' then ' was not approved in time.'
      when 'cancelled' then ' was cancelled before anyone decided.'
      else format(
        ' was %s by %s%s', c.decision, case c.decided_by when c.requester_actor_id::text then 'its requester ' end,
        c.decided_by
      ) || coalesce(': ' || c.reason, '.')
    end
    where c.decision is not null
    union all
    select coalesce(c.finished_at, c.started_at, c.decided_at, c.created_at), 'tool',
      format('%s (%s) ', c.name, c.kind) || case
        when c.status = 'ready'
          then case c.kind when 'external' then 'is waiting for tool_claim.' else 'is waiting for a worker.' end
        when c.status = 'running' then format('is running, on attempt %s.', c.attempts)
        when c.is_error then 'gave an error result.'
        else 'succeeded.'
      end
    where c.decision is null or c.decision = 'approved'
  ) f (at, event, detail)
  order by c.id
$$;
