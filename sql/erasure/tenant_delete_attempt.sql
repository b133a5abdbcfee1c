-- Deletes all that a tenant has. Nothing stops it from getting more meanwhile, so this goes on until it has no forum,
-- and refuses if they keep coming. Call it through removal_run, which gives it ids that it has no use for.
create or replace function yoke_private.tenant_delete_attempt(p_tenant_id text, p_ids uuid[], p_forum_wait text)
returns void
language plpgsql as $$
declare
  v_forum_ids uuid[];
  v_scope yoke_private.removal_scope;
  v_is_clear boolean := false;
begin
  v_scope.tenant_id := p_tenant_id;
  for v_pass in 1 .. 100 loop
    v_forum_ids := array(select c.id from yoke.conversations c where c.tenant_id = p_tenant_id and c.join_id is null);
    if v_forum_ids <> '{}' then
      perform yoke_private.forums_lock(v_forum_ids, case when v_pass = 1 then p_forum_wait end);
      perform yoke_private.forums_drop(v_forum_ids);
      v_is_clear := false;
    elsif v_is_clear then
      return;
    else
      perform yoke_private.rules_apply('on_tenant_delete', v_scope);
      perform yoke_private.undeclared_rows_delete(p_tenant_id);
      v_is_clear := true;
    end if;
  end loop;
  raise exception 'tenant % keeps getting new conversations: stop those, and delete it again',
    quote_literal(p_tenant_id) using errcode = 'YK409';
end $$;
