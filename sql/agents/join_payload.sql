create or replace function yoke_private.join_payload(p_join yoke_private.joins) returns jsonb
language sql stable
return jsonb_build_object(
  'actorId', p_join.actor_id, 'branchId', p_join.branch_id, 'forumParticipantId', p_join.forum_participant_id,
  'monologueId', p_join.monologue_id, 'monologueParticipantId', p_join.monologue_participant_id
);
