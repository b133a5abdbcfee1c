-- The review reads every declined turn, which is too much for a heartbeat, so it is due while there is any.
create or replace function yoke_private.is_due_declined(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.declined_turns);
end $$;
