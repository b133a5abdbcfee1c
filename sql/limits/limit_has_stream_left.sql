-- Whether an actor may open another stream, under limit_lock. It clears away those that have lapsed.
create or replace function yoke_private.limit_has_stream_left(p_tenant_id text, p_actor_id uuid) returns boolean
language plpgsql as $$
begin
  delete from yoke_private.limit_streams s where s.id = any (array(
    select old.id from yoke_private.limit_streams old
    where old.actor_id = p_actor_id and old.renewed_at < yoke_private.now() - interval '30 seconds'
    for update skip locked
  ));
  return (select count(*) from yoke_private.limit_streams s where s.actor_id = p_actor_id)
    < yoke_private.limit_value(p_tenant_id, 'streams');
end $$;
