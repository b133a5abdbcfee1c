create or replace function yoke_private.member_sees_blob(p_blob_id uuid) returns boolean
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.can_see_blob(current_setting('yoke.tenant_id', true), p_blob_id, yoke_private.setting_actor())
$$;

call yoke_private.allow('member', 'yoke_private.member_sees_blob');
