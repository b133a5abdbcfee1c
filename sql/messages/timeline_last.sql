-- The last messages of a timeline before a seq, newest first.
create or replace function yoke_private.timeline_last(
  p_conversation_id uuid, p_branch_id uuid, p_before_seq bigint, p_max_rows integer
)
returns setof yoke.messages
language sql stable as $$
  -- Each stretch is read in the order of its index, and only as far as a page can reach.
  select m.* from yoke_private.lineage(p_branch_id) l, lateral (
    select * from yoke.messages m
    where m.conversation_id = p_conversation_id and m.branch_id is not distinct from l.branch_id
      and m.seq > l.after_seq and m.seq <= least(l.through_seq, p_before_seq - 1)
    order by m.seq desc limit p_max_rows
  ) m
  order by m.seq desc limit p_max_rows
$$;
