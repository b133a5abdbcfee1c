-- Takes the row's conversations first, so that no batch waits on the row itself.
create or replace function yoke_private.lock_set_aside(p_tenant_id text, p_id bigint) returns yoke_private.outbox
language plpgsql as $$
declare
  v_row yoke_private.outbox;
begin
  perform yoke_private.lock_forum(s.tenant_id, s.conversation_id)
  from yoke.set_aside s where s.id = p_id and s.tenant_id = p_tenant_id;
  select * into v_row from yoke_private.outbox o
  where o.id = p_id and o.tenant_id = p_tenant_id and o.retry_at is not null;
  if not found then
    raise exception 'row % was not found in yoke.set_aside', p_id using errcode = 'YK404';
  end if;
  return v_row;
end $$;
