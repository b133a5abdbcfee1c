create or replace function yoke.memory_put(
  tenant_id text, actor_id uuid, key text, text text, source_message_id uuid default null
) returns setof yoke.memories rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_writer text := yoke_private.check_memory_owner(tenant_id, actor_id);
begin
  if source_message_id is not null then
    perform yoke_private.check_reader(
      tenant_id, (yoke_private.find_message(tenant_id, source_message_id)).conversation_id
    );
  end if;
  return next yoke_private.memory_write(
    tenant_id, actor_id, key, text, v_writer, array_remove(array[source_message_id], null), null
  );
end $$;

comment on function yoke.memory_put is
  'Stores something about a person, in place of what had this key. The text may have 1,000 characters. A person has '
  'at most 100 memories from the app, and 100 others. Erasing the source message erases the memory.';
call yoke_private.allow('member', 'yoke.memory_put');
call yoke_private.pin_plans('yoke.memory_put');
