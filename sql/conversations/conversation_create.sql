create or replace function yoke.conversation_create(tenant_id text, metadata jsonb default '{}', key text default null)
returns setof yoke.conversations rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  -- Looking first spares a repeat the wait for an open transaction that has posted to the conversation.
  return query select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id;
  if found then
    return;
  end if;
  return query
    insert into yoke.conversations as c (tenant_id, metadata, key) values (
      yoke_private.check_name('tenant_id', tenant_id),
      yoke_private.check_object('metadata', coalesce(metadata, '{}')),
      case when key is not null then yoke_private.check_name('key', key) end
    )
    on conflict do nothing returning c.*;
  if not found then
    return query select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id;
  end if;
end $$;

comment on function yoke.conversation_create is 'Creates a forum, or returns the one that already has this key.';
call yoke_private.allow('app', 'yoke.conversation_create');
call yoke_private.pin_plans('yoke.conversation_create');
