create or replace function yoke_private.is_due_handoffs(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.due_transfers q where q.retry_at <= yoke_private.now());
end $$;
