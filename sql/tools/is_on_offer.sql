-- Whether an external call is within its deadline, which ends with its result, and under nobody's lease.
create or replace function yoke_private.is_on_offer(p_call yoke_private.tool_calls) returns boolean
language sql volatile
return p_call.due_at > yoke_private.clock() and coalesce(p_call.claimed_until, '-infinity') <= yoke_private.clock();
