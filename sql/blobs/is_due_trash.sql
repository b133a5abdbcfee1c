create or replace function yoke_private.is_due_trash(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from yoke_private.blob_trash b
    where b.due_at <= yoke_private.now()
      and not b.passed_by && array(select w.profile from yoke_private.workers w where w.id = p_worker_id)
  );
end $$;
