-- Whether an external call is within its deadline, which ends with its result, and under nobody's lease.
create or replace function yoke_private.is_on_offer(p_call yoke_private.tool_calls) returns boolean
language sql volatile
return p_call.due_at > clock_timestamp() and coalesce(p_call.claimed_until, '-infinity') <= clock_timestamp();
