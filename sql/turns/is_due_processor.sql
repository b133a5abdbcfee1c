create or replace function yoke_private.is_due_processor(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return yoke_private.tenants_waiting(
    '', 1, yoke_private.clock(), (select w.profile from yoke_private.workers w where w.id = p_worker_id)
  ) <> '{}';
end $$;
