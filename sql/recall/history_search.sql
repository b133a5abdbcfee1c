-- What `search_history` shows an agent: the best matches, numbered from 1, each with the nearest text on either side
-- of it on its timeline. `side` is 0 for the match itself, -1 before it and 1 after it.
create or replace function yoke_private.history_search(
  p_tenant_id text, p_viewer_id uuid, p_question text, p_conversation_id uuid, p_branch_id uuid, p_before_id uuid,
  p_max_rows integer, p_requester_id uuid
) returns table (
  place integer, side integer, id uuid, created_at timestamptz, text text,
  author_id uuid, author_name text, by_agent boolean
)
language plpgsql stable as $$
begin
  return query
  select r.ordinality::integer, m.side, m.id, m.created_at,
    case when m.side = 0 then m.text else left(m.text, 1000) end, a.id, a.metadata ->> 'name', a.is_agent
  from yoke_private.recall_rank(
    p_tenant_id, p_viewer_id, p_question, p_conversation_id, p_branch_id, p_before_id, p_max_rows,
    p_matches_only => true, p_time_zone => yoke_private.time_zone_of(p_tenant_id, p_requester_id)
  ) with ordinality r,
    yoke_private.message_by_id(r.id) found,
    coalesce(case when p_conversation_id is null then found.branch_id end, p_branch_id) line,
    lateral (
      select distinct on (1) sign(n.seq - found.seq)::integer as side, n.*, text.whole as text
      from (
        select * from yoke_private.timeline_last(found.conversation_id, line, found.seq + 1, 4)
        union all
        select * from yoke_private.timeline_first(found.conversation_id, line, found.seq, null, 3)
      ) n, yoke_private.search_text(n.body) text (whole)
      where n.id = found.id or text.whole <> '' and (p_before_id is null or n.id < p_before_id)
      order by 1, abs(n.seq - found.seq)
    ) m
    left join lateral (
      select * from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id) limit 1
    ) a on true
  order by 1, 2;
end $$;

call yoke_private.pin_plans('yoke_private.history_search');
