create or replace function yoke.tenant_delete(tenant_id text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_forum_ids uuid[] := array(
    select c.id from yoke.conversations c where c.tenant_id = tenant_id and c.join_id is null order by c.id
  );
  v_table regclass;
begin
  perform yoke_private.check_name('tenant_id', tenant_id);
  perform yoke_private.lock_forum(tenant_id, id) from unnest(v_forum_ids) id;
  perform yoke_private.forums_drop(v_forum_ids);
  delete from yoke_private.subscriptions s where s.only_tenant_id = tenant_id and s.kind = 'pull';
  -- Found in the catalogue, so that no table is forgotten. One that hangs from a conversation is already empty.
  for v_table in
    select c.oid from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attname = 'tenant_id'
    where c.relkind = 'r' and c.relnamespace in ('yoke'::regnamespace, 'yoke_private'::regnamespace)
      and c.relname not in (
        'conversations', 'stream', 'outbox', 'live_turns', 'ended_turns', 'unpulled_events', 'deliveries'
      )
      and not exists (
        select from pg_constraint k
        where k.conrelid = c.oid and k.confrelid in ('yoke.conversations'::regclass, 'yoke.messages'::regclass)
          and not exists (
            select from pg_attribute n where n.attrelid = c.oid and n.attnum = any (k.conkey) and not n.attnotnull
          )
      )
  loop
    execute format('delete from %s where tenant_id = $1', v_table) using tenant_id;
  end loop;
end $$;

comment on function yoke.tenant_delete is 'Deletes everything that Yoke holds for a tenant.';
call yoke_private.allow('app', 'yoke.tenant_delete');
call yoke_private.pin_plans('yoke.tenant_delete');
