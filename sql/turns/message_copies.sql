-- A message and its copies, also those that compaction carried on.
create or replace function yoke_private.message_copies(p_message_id uuid) returns uuid[]
language plpgsql stable as $$
begin
  return array(
    with recursive copies (id) as (
      select p_message_id
      union all
      select m.id from copies c join yoke.messages m on m.source_message_id = c.id
    )
    select id from copies
  );
end $$;
