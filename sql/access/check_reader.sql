-- A caller with `app` access may read without naming a viewer. A member always reads as itself.
create or replace function yoke_private.check_reader(
  p_tenant_id text, p_conversation_id uuid, p_viewer_actor_id uuid default null
)
returns yoke.conversations
language plpgsql stable as $$
declare
  v_viewer uuid := coalesce(p_viewer_actor_id, yoke_private.member_actor(p_tenant_id));
begin
  if v_viewer is not null then
    perform yoke_private.check_viewer(p_tenant_id, p_conversation_id, v_viewer);
  end if;
  return yoke_private.find_conversation(p_tenant_id, p_conversation_id);
end $$;
