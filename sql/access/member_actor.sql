-- The actor that the caller is confined to, or null for a caller with `app` access.
-- Inside a definer function current_user is the owner, so the caller is its SET ROLE or else its login.
-- `yoke.level = member` lets a more trusted connection confine itself; no setting raises a level.
create or replace function yoke_private.member_actor(p_tenant_id text) returns uuid
language plpgsql stable as $$
begin
  if current_setting('yoke.level', true) is distinct from 'member' and has_function_privilege(
    coalesce(nullif(current_setting('role'), 'none'), session_user), 'yoke_private.app_level()'::regprocedure, 'execute'
  ) then
    return null;
  end if;
  if yoke_private.setting_actor() is null then
    raise exception 'a member must set yoke.tenant_id and yoke.actor_id (a uuid) in its transaction'
      using errcode = 'YK403';
  end if;
  if p_tenant_id is distinct from current_setting('yoke.tenant_id', true) then
    raise exception 'a member can act only in the tenant that yoke.tenant_id names' using errcode = 'YK403';
  end if;
  return yoke_private.setting_actor();
end $$;
