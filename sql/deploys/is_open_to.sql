create or replace function yoke_private.has_declined(p_turn_id uuid, p_fence integer, p_profile text) returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from yoke_private.declined_turns d
    where d.turn_id = p_turn_id and d.fence = p_fence and p_profile = any (d.profiles)
  );
end $$;

-- Whether a worker of this profile may claim a queued turn. A turn that was never claimed needs no lookup.
create or replace function yoke_private.is_open_to(p_turn_id uuid, p_fence integer, p_profile text) returns boolean
language sql stable
return p_fence = 0 or not yoke_private.has_declined(p_turn_id, p_fence, p_profile);
