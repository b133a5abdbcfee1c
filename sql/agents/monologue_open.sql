-- Gives a join a new, empty monologue with the agent in it, and returns the join pointing there.
create or replace function yoke_private.monologue_open(p_join yoke_private.joins) returns yoke_private.joins
language plpgsql as $$
begin
  insert into yoke.conversations (tenant_id, join_id, generation, metadata) values (
    p_join.tenant_id, p_join.id,
    coalesce((select c.generation + 1 from yoke.conversations c where c.id = p_join.monologue_id), 0),
    jsonb_build_object('forumId', p_join.forum_id)
  )
  returning id into p_join.monologue_id;
  insert into yoke.participants (tenant_id, conversation_id, actor_id)
  values (p_join.tenant_id, p_join.monologue_id, p_join.actor_id)
  returning id into p_join.monologue_participant_id;
  return p_join;
end $$;
