-- The handlers of the reviews that a live turn's step must have been through, as a JSON array.
create or replace function yoke_private.reviewers_of(p_turn_id uuid) returns jsonb
language plpgsql stable as $$
begin
  return coalesce((
    select jsonb_path_query_array(yoke_private.hooks_of(j.actor_id), '$[*] ? (@.kind == "review").handler')
    from yoke_private.live_turn_by_id(p_turn_id) t, yoke_private.join_by_id(t.join_id) j
  ), '[]');
end $$;
