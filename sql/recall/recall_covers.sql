-- Whether a message of a forum in the scope is on its timeline, and old enough.
create or replace function yoke_private.recall_covers(
  p_scope yoke_private.recall_scope, p_id uuid, p_branch_id uuid, p_seq integer
) returns boolean
language sql immutable as $$
  select (p_scope.before_id is null or p_id < p_scope.before_id)
    and (p_scope.branch_ids is null or p_seq <= p_scope.through_seqs[array_position(p_scope.branch_ids, p_branch_id)])
$$;
