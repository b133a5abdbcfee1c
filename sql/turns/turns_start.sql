-- Queues a turn in each of these locked monologues that has none.
create or replace function yoke_private.turns_start(p_monologue_ids uuid[]) returns setof yoke_private.live_turns
language plpgsql as $$
begin
  return query
    insert into yoke_private.live_turns (tenant_id, join_id, monologue_id)
    select j.tenant_id, j.id, j.monologue_id from yoke_private.joins j
    where j.monologue_id = any (p_monologue_ids)
      and (select t.id from yoke_private.live_turns t where t.monologue_id = j.monologue_id) is null
    returning *;
  if found then
    perform yoke_private.wake('processor');
  end if;
end $$;
