create or replace function yoke.key_revoke(tenant_id text, key_id uuid) returns setof yoke.keys rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  update yoke_private.api_keys k set revoked_at = coalesce(k.revoked_at, yoke_private.now())
  where k.id = key_id and k.tenant_id = tenant_id;
  if not found then
    raise exception 'key % was not found', key_id using errcode = 'YK404';
  end if;
  delete from yoke_private.actor_tokens t where t.key_id = key_id;
  return query select * from yoke.keys k where k.id = key_id;
end $$;

comment on function yoke.key_revoke is
  'Ends a key, with the tokens that it minted and the streams that they hold open.';
call yoke_private.allow('app', 'yoke.key_revoke');
