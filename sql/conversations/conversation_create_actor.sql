create or replace function yoke.conversation_create_actor(
  tenant_id text, metadata jsonb default '{}', key text default null
)
returns setof yoke.actors rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query
    insert into yoke.actors as a (tenant_id, metadata, key) values (
      yoke_private.check_name('tenant_id', tenant_id),
      yoke_private.check_object('metadata', coalesce(metadata, '{}')),
      case when key is not null then yoke_private.check_name('key', key) end
    )
    on conflict do nothing returning a.*;
  if not found then
    return query select * from yoke.actors a where a.tenant_id = tenant_id and a.key = key;
  end if;
end $$;

comment on function yoke.conversation_create_actor is
  'Creates a chat identity, or returns the one that already has this key. Its display name is metadata.name.';
call yoke_private.allow('app', 'yoke.conversation_create_actor');
call yoke_private.pin_plans('yoke.conversation_create_actor');
