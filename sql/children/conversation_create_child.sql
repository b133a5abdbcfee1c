create or replace function yoke.conversation_create_child(tenant_id text, parent_id uuid, key text default null)
returns setof yoke.conversations rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_parent yoke.conversations := yoke_private.find_conversation(tenant_id, parent_id);
  v_child yoke.conversations;
begin
  if v_parent.join_id is not null then
    raise exception 'conversation % is a monologue: give the child to its forum', parent_id using errcode = 'YK400';
  end if;
  key := case when key is not null then yoke_private.check_name('key', key) end;
  -- Looking first spares a repeat the wait for an open transaction that has posted to the parent.
  return query select r.* from yoke_private.children c, yoke_private.child_row(c.id) r
    where c.key = key and c.parent_id = parent_id;
  if found then
    return;
  end if;
  perform yoke_private.lock_for_change(tenant_id, parent_id);
  return query select r.* from yoke_private.children c, yoke_private.child_row(c.id) r
    where c.key = key and c.parent_id = parent_id;
  if found then
    return;
  end if;
  v_child := yoke_private.child_insert(v_parent, key, '{}');
  if v_child.id is null then
    raise exception 'conversation % can have no child: children go at most 3 deep', parent_id using errcode = 'YK413';
  end if;
  return next v_child;
end $$;

comment on function yoke.conversation_create_child is
  'Creates a conversation that has its own members and is deleted with its parent, or returns the parent''s child that '
  'already has this key. Lists, lookups by key and subscriptions leave it out.';
call yoke_private.allow('app', 'yoke.conversation_create_child');
call yoke_private.pin_plans('yoke.conversation_create_child');
