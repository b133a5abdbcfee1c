-- Whatever finishes a call of ask_NAME, such as the cancelling of its turn, stops the sub-agent too.
create or replace function yoke_private.delegations_follow_call() returns trigger
language plpgsql as $$
begin
  perform yoke_private.delegation_settle(new.id);
  return null;
end $$;

create or replace trigger delegations_follow_call after update of status on yoke_private.tool_calls
for each row when (new.kind = 'agent' and new.status = 'done')
execute function yoke_private.delegations_follow_call();
