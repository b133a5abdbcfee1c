create or replace function yoke.key_mint_token(
  tenant_id text, key_id uuid, actor_id uuid, lifetime interval default '1 hour'
)
returns table (token text, expires_at timestamptz) rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_is_agent boolean := (select a.is_agent from yoke.actors a where a.id = actor_id and a.tenant_id = tenant_id);
begin
  if lifetime is null or lifetime not between interval '1 second' and interval '24 hours' then
    raise exception 'a token''s lifetime must be between 1 second and 24 hours' using errcode = 'YK400';
  end if;
  if not exists (
    select from yoke_private.api_keys k where k.id = key_id and k.tenant_id = tenant_id and k.revoked_at is null
  ) then
    raise exception 'key % was not found, or is revoked', key_id using errcode = 'YK404';
  end if;
  if v_is_agent is null then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  if v_is_agent then
    raise exception 'actor % is an agent, and a token for it would open its monologues', actor_id
      using errcode = 'YK400';
  end if;

  -- Each new token clears away more than one that has expired, so they never pile up.
  delete from yoke_private.actor_tokens t where t.secret_hash = any (array(
    select old.secret_hash from yoke_private.actor_tokens old
    where old.key_id = key_id and old.expires_at < yoke_private.now() limit 10 for update skip locked
  ));
  token := yoke_private.new_secret('yoke_token_');
  expires_at := yoke_private.clock() + lifetime;
  insert into yoke_private.actor_tokens (secret_hash, tenant_id, key_id, actor_id, expires_at)
  values (sha256(convert_to(token, 'utf8')), tenant_id, key_id, actor_id, expires_at);
  return next;
end $$;

comment on function yoke.key_mint_token is
  'Makes a token with which one actor can do over HTTP what a member can, until it expires or its key is revoked.';
call yoke_private.allow('app', 'yoke.key_mint_token');
call yoke_private.pin_plans('yoke.key_mint_token');
