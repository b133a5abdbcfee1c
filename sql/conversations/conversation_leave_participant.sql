create or replace function yoke.conversation_leave_participant(tenant_id text, participant_id uuid)
returns setof yoke.participants rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_stint yoke.participants;
  v_conversation yoke.conversations;
begin
  select * into v_stint from yoke.participants p where p.id = participant_id and p.tenant_id = tenant_id;
  if not found then
    raise exception 'participant % was not found', participant_id using errcode = 'YK404';
  end if;
  if v_member <> v_stint.actor_id then
    raise exception 'a member can end only its own stint' using errcode = 'YK403';
  end if;
  v_conversation := yoke_private.lock_for_change(tenant_id, v_stint.conversation_id);
  if exists (select from yoke.actors a where a.id = v_stint.actor_id and a.is_agent) then
    if v_conversation.join_id is not null then
      raise exception 'an agent cannot leave its monologue: end its stint in the forum' using errcode = 'YK409';
    end if;
    perform yoke_private.stint_set_state(v_stint, 'left');
  end if;
  return query
    update yoke.participants p set left_at = coalesce(p.left_at, yoke_private.clock())
    where p.id = participant_id returning p.*;
end $$;

comment on function yoke.conversation_leave_participant is
  'Ends a stint; ending it again changes nothing. An agent''s turn is cancelled, and nothing more is forwarded.';
call yoke_private.allow('member', 'yoke.conversation_leave_participant');
call yoke_private.pin_plans('yoke.conversation_leave_participant');
