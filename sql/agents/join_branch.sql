-- Gives each agent of a locked forum a monologue for this branch, so that timelines never see each other.
create or replace function yoke_private.join_branch(p_forum_id uuid, p_branch_id uuid) returns void
language plpgsql as $$
begin
  perform yoke_private.join_open(
    (select p from yoke.participants p where p.id = j.forum_participant_id), p_branch_id, j.state
  )
  from yoke_private.joins j
  where coalesce(j.branch_id, j.forum_id) = p_forum_id and j.state <> 'left' and not exists (
    select from yoke_private.joins b
    where coalesce(b.branch_id, b.forum_id) = p_branch_id and b.forum_participant_id = j.forum_participant_id
  );
end $$;
