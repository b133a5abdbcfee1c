-- Deletes all that a tenant has. Nothing stops it from getting more meanwhile, so this goes on until it has no forum,
-- and refuses if they keep coming. Call it through removal_run, which gives it ids that it has no use for.
create or replace function yoke_private.tenant_delete_attempt(p_tenant_id text, p_ids uuid[], p_forum_wait text)
returns void
language plpgsql as $$
declare
  v_forum_ids uuid[];
  v_scope yoke_private.removal_scope;
begin
  v_scope.tenant_id := p_tenant_id;
  for v_pass in 1 .. 20 loop
    v_forum_ids := array(select c.id from yoke.conversations c where c.tenant_id = p_tenant_id and c.join_id is null);
    exit when v_pass > 1 and v_forum_ids = '{}';
    perform yoke_private.forums_lock(v_forum_ids, case when v_pass = 1 then p_forum_wait end);
    perform yoke_private.forums_drop(v_forum_ids);
    begin
      perform yoke_private.rules_apply('on_tenant_delete', v_scope);
      perform yoke_private.undeclared_rows_delete(p_tenant_id);
    exception when foreign_key_violation then
      -- An actor has joined a forum that is newer than the list. Without such a forum, the key is the app's own.
      perform from yoke.conversations c where c.tenant_id = p_tenant_id and c.join_id is null limit 1;
      if not found then
        raise;
      end if;
    end;
    if v_pass = 20 then
      raise exception 'tenant % keeps getting new conversations: stop those, and delete it again',
        quote_literal(p_tenant_id) using errcode = 'YK409';
    end if;
  end loop;
end $$;
