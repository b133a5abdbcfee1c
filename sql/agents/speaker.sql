-- Who spoke, as a monologue records it. Name and zone are fixed on arrival, so that prompts never change afterwards.
create or replace function yoke_private.speaker(p_actor yoke.actors) returns jsonb
language sql stable
return jsonb_build_object(
  'author', left(p_actor.metadata ->> 'name', 100),
  'timeZone', left(p_actor.metadata ->> 'timeZone', 64),
  'authorKind', case when p_actor.id is null then 'system' when p_actor.is_agent then 'agent' end
);
