-- Refuses all but a person of this tenant whose memories the caller may use. Says who is calling: app or member.
create or replace function yoke_private.check_memory_owner(p_tenant_id text, p_actor_id uuid) returns text
language plpgsql stable as $$
declare
  v_member uuid := yoke_private.member_actor(p_tenant_id);
  v_is_agent boolean := (select a.is_agent from yoke.actors a where a.id = p_actor_id and a.tenant_id = p_tenant_id);
begin
  if v_member <> p_actor_id then
    raise exception 'a member can use only its own memories' using errcode = 'YK403';
  elsif v_is_agent is null then
    raise exception 'actor % was not found', p_actor_id using errcode = 'YK404';
  elsif v_is_agent then
    raise exception 'actor % is an agent, and memories are about people', p_actor_id using errcode = 'YK400';
  end if;
  return case when v_member is null then 'app' else 'member' end;
end $$;
