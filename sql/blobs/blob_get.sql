create or replace function yoke.blob_get(tenant_id text, blob_id uuid) returns setof yoke.blobs rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_actor_id uuid := yoke_private.member_actor(tenant_id);
begin
  return query select * from yoke.blobs b
    where b.id = blob_id and b.tenant_id = tenant_id
      and (v_actor_id is null or yoke_private.can_see_blob(tenant_id, blob_id, v_actor_id));
  if not found then
    raise exception 'blob % was not found', blob_id using errcode = 'YK404';
  end if;
end $$;

comment on function yoke.blob_get is
  'Looks a blob up. A member finds only its own uploads, and those used in a conversation that it is in.';
call yoke_private.allow('member', 'yoke.blob_get');
call yoke_private.pin_plans('yoke.blob_get');
