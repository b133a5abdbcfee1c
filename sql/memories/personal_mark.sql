-- The mark of a step that saw something personal, for a task, a timer or a note that it wrote. Null if it has none.
create or replace function yoke_private.personal_mark(p_step_id uuid) returns jsonb
language sql stable as $$
  select (m.trace -> 'personal') - 'through' - 'shown' from yoke.messages m where m.id = p_step_id
$$;
