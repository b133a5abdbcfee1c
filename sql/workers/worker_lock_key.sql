-- The advisory lock that a worker holds on its listening connection.
create or replace function yoke_private.worker_lock_key(p_worker_id uuid) returns bigint
language sql immutable
return hashtextextended(p_worker_id::text, 0);
