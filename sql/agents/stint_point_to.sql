-- Shows callers where the monologue is. Routing never reads it back.
create or replace function yoke_private.stint_point_to(p_join yoke_private.joins) returns yoke.participants
language sql as $$
  update yoke.participants p set metadata['monologueId'] = to_jsonb(p_join.monologue_id)
  where p.id = p_join.forum_participant_id returning p.*
$$;
