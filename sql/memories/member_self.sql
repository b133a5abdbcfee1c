-- The actor that a member's settings name, if it is of the tenant that they name.
create or replace function yoke_private.member_self() returns uuid
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select a.id from yoke.actors a
  where a.id = yoke_private.setting_actor() and a.tenant_id = current_setting('yoke.tenant_id', true)
$$;

call yoke_private.allow('member', 'yoke_private.member_self');
