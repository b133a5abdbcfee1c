-- Notes where a worker is about to write a file for a call, so that the bytes are found however the call ends.
-- False if the call is no longer that worker's.
create or replace function yoke_private.upload_begin(p_call_id uuid, p_fence integer, p_storage_key text)
returns boolean
language plpgsql set lock_timeout = '1s' as $$
begin
  update yoke_private.tool_calls c set uploads = array_append(c.uploads, p_storage_key)
  where c.id = p_call_id and c.status = 'running' and c.fence = p_fence;
  return found;
end $$;

call yoke_private.pin_plans('yoke_private.upload_begin');
