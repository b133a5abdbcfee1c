-- Queues a turn in each of these locked monologues that has none, with the requester at the same position.
create or replace function yoke_private.turns_start(p_monologue_ids uuid[], p_requester_ids uuid[])
returns setof yoke_private.live_turns
language plpgsql as $$
begin
  return query
    insert into yoke_private.live_turns (tenant_id, join_id, monologue_id, requester_actor_id)
    select j.tenant_id, j.id, j.monologue_id, p_requester_ids[array_position(p_monologue_ids, j.monologue_id)]
    from yoke_private.joins j
    where j.monologue_id = any (p_monologue_ids)
      and (select t.id from yoke_private.live_turns t where t.monologue_id = j.monologue_id) is null
    returning *;
  if found then
    perform yoke_private.wake('processor');
  end if;
end $$;
