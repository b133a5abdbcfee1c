-- A live turn's requester, if that is the one person of its forum, and otherwise null. A sub-agent goes by the forum
-- in which it was asked for. Neither its own forum nor any above may have, or have had, anyone else.
create or replace function yoke_private.sole_person(p_turn_id uuid) returns uuid
language plpgsql stable as $$
declare
  v_person_id uuid;
  v_forum_id uuid;
begin
  select t.requester_actor_id, j.forum_id into v_person_id, v_forum_id
  from yoke_private.live_turn_by_id(p_turn_id) t, yoke_private.join_by_id(t.join_id) j;
  if not exists (
    select from yoke_private.forum_people(
      coalesce((select d.origin_id from yoke_private.delegations d where d.child_turn_id = p_turn_id), v_forum_id)
    ) p
    where p.actor_id = v_person_id and p.is_present
  ) then
    return null;
  end if;
  while v_forum_id is not null loop
    if exists (select from yoke_private.forum_people(v_forum_id) p where p.actor_id <> v_person_id)
      or exists (select from yoke_private.bridge_threads b where b.conversation_id = v_forum_id and not b.is_direct)
    then
      return null;
    end if;
    v_forum_id := (select c.parent_id from yoke_private.child_by_id(v_forum_id) c);
  end loop;
  return v_person_id;
end $$;
