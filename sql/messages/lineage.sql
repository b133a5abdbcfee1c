-- The stretches of seq that make up a timeline: the branch's own, then each ancestor's up to the fork.
create or replace function yoke_private.lineage(p_branch_id uuid)
returns table (branch_id uuid, after_seq integer, through_seq integer)
language sql stable rows 1 as $$
  -- Most reads are of the main timeline, which is one stretch and needs no recursion.
  select null::uuid, 0, 2147483647 where p_branch_id is null
  union all (
    with recursive stretch (branch_id, through_seq) as (
      select p_branch_id, (select coalesce(max(m.seq), 0) from yoke.messages m where m.branch_id = p_branch_id)
      union all
      select b.parent_branch_id, b.fork_seq
      -- `limit 1` makes it one lookup for each ancestor, whatever the statistics say.
      from stretch s, lateral (select * from yoke.branches b where b.id = s.branch_id limit 1) b
    )
    select s.branch_id, coalesce((select b.fork_seq from yoke.branches b where b.id = s.branch_id), 0), s.through_seq
    from stretch s where p_branch_id is not null
  )
$$;
