create or replace function yoke_private.is_due_deadlines(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.tool_calls c where c.due_at <= yoke_private.now());
end $$;
