create or replace function yoke_private.member_conversations() returns setof uuid
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select p.conversation_id from yoke.participants p
  where p.actor_id = yoke_private.setting_actor() and p.tenant_id = current_setting('yoke.tenant_id', true)
    and p.left_at is null
$$;

call yoke_private.allow('member', 'yoke_private.member_conversations');
