-- Has servers count an actor's requests one at a time. False if another seems to be stuck with the lock.
create or replace function yoke_private.limit_lock(p_actor_id uuid) returns boolean
language plpgsql set lock_timeout = '1s' as $$
begin
  perform pg_advisory_xact_lock(hashtext('yoke limits'), uuid_hash(p_actor_id));
  return true;
exception when lock_not_available then
  return false;
end $$;
