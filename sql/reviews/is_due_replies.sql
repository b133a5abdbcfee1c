create or replace function yoke_private.is_due_replies(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.reviews r where r.due_at <= yoke_private.now());
end $$;
