create or replace function yoke_private.find_agent_stint(p_tenant_id text, p_forum_id uuid, p_actor_id uuid)
returns yoke.participants
language plpgsql stable as $$
declare
  v_stint yoke.participants;
begin
  perform yoke_private.find_conversation(p_tenant_id, p_forum_id);
  select * into v_stint from yoke.participants p where p.id = (
    select j.forum_participant_id from yoke_private.joins j
    where j.forum_id = p_forum_id and j.actor_id = p_actor_id and j.branch_id is null and j.state <> 'left'
  );
  if not found then
    raise exception 'no agent % is active in forum %', p_actor_id, p_forum_id using errcode = 'YK404';
  end if;
  return v_stint;
end $$;
