-- A forum's people: each actor, other than an agent, who has ever had a stint there that was not as staff.
-- `is_present` says whether such a stint is active now.
create or replace function yoke_private.forum_people(p_forum_id uuid) returns table (actor_id uuid, is_present boolean)
language sql stable as $$
  select p.actor_id, bool_or(p.left_at is null) from yoke.participants p
  where p.conversation_id = p_forum_id
    and not (select a.is_agent from yoke.actors a where a.id = p.actor_id)
    and (select s.participant_id from yoke_private.staff s where s.participant_id = p.id) is null
  group by p.actor_id
$$;
