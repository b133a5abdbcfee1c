-- What is personal and may be shown to a live turn now, or null if nothing may. It is read in one snapshot.
-- A step that noted another `forgotten`, or other `departures`, saw something that may since have been withdrawn.
create or replace function yoke_private.memory_view(p_turn_id uuid, p_with_memories boolean) returns json
language plpgsql stable as $$
declare
  v_person_id uuid := yoke_private.sole_person(p_turn_id);
begin
  if v_person_id is null then
    return null;
  end if;
  return json_build_object(
    'personId', v_person_id,
    'forgotten', coalesce((select o.forgotten from yoke_private.memory_owners o where o.actor_id = v_person_id), 0),
    -- A digest, since deleting one forum would make up for leaving another in a count.
    'departures', (
      select coalesce(bit_xor(hashtext(p.id::text)), 0) from yoke.participants p
      where p.actor_id = v_person_id and p.left_at is not null
    ),
    'memories', (
      select coalesce(json_agg(json_build_object(
        'id', m.id, 'key', m.key, 'text', m.text, 'writtenBy', m.written_by, 'turnId', m.turn_id
      ) order by m.id), '[]')
      from yoke.memories m where p_with_memories and m.actor_id = v_person_id
    )
  );
end $$;

call yoke_private.pin_plans('yoke_private.memory_view');
