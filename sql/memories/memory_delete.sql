create or replace function yoke.memory_delete(tenant_id text, actor_id uuid, key text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.memory_remove(tenant_id, actor_id, key, yoke_private.check_memory_owner(tenant_id, actor_id));
end $$;

comment on function yoke.memory_delete is
  'Deletes a memory, which is then in no later prompt. Deleting it again changes nothing.';
call yoke_private.allow('member', 'yoke.memory_delete');
call yoke_private.pin_plans('yoke.memory_delete');
