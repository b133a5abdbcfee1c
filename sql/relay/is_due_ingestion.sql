create or replace function yoke_private.is_due_ingestion(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.outbox_ready('ingestion'));
end $$;
