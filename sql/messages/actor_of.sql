create or replace function yoke_private.actor_of(p_participant_id uuid) returns uuid
language plpgsql stable strict as $$
begin
  return (select p.actor_id from yoke.participants p where p.id = p_participant_id);
end $$;
