-- Refuses a missing viewer, and a member that names anyone but itself.
create or replace function yoke_private.check_self(p_tenant_id text, p_actor_id uuid) returns void
language plpgsql stable as $$
begin
  if p_actor_id is null then
    raise exception 'viewer_actor_id is required' using errcode = 'YK400';
  end if;
  if yoke_private.member_actor(p_tenant_id) <> p_actor_id then
    raise exception 'a member can read only as itself' using errcode = 'YK403';
  end if;
end $$;
