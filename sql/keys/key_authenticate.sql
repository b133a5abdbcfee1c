create or replace function yoke.key_authenticate(hashes bytea[])
returns table (item integer, tenant_id text, key_id uuid, actor_id uuid, expires_at timestamptz)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
  return query
    select (h.position - 1)::integer, c.*
    -- `limit 1` spares a key the lookup among tokens.
    from unnest(hashes) with ordinality h (hash, position), lateral (
      select k.tenant_id, k.id, null::uuid, null::timestamptz from yoke_private.api_keys k
      where k.secret_hash = h.hash and k.revoked_at is null
      union all
      select t.tenant_id, t.key_id, t.actor_id, t.expires_at from yoke_private.actor_tokens t
      where t.secret_hash = h.hash and t.expires_at > yoke_private.now()
        and (select k.revoked_at is null from yoke_private.api_keys k where k.id = t.key_id)
      limit 1
    ) c;
end $$;

comment on function yoke.key_authenticate is
  'Who holds the keys and tokens with these SHA-256 hashes. '
  'item counts them from 0, and one that is not valid now gives no row.';
call yoke_private.allow('app', 'yoke.key_authenticate');
call yoke_private.pin_plans('yoke.key_authenticate');
