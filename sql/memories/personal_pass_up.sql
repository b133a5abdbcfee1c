-- A sub-agent's answer may repeat something personal that it saw, so the step that asked for it takes on the mark of
-- the step that gave it. Where both have a value, the asker's stands, which is the older.
create or replace function yoke_private.personal_pass_up(p_step_id uuid, p_result jsonb) returns void
language plpgsql as $$
declare
  -- The result quotes the step itself, or the copy of its text in the child.
  v_mark jsonb := (
    select yoke_private.personal_mark(case when m.in_monologue then m.id else m.source_message_id end)
    from yoke_private.message_by_id((p_result #>> '{quotes,0}')::uuid) m
  );
begin
  if v_mark is not null then
    perform yoke_private.messages_mark(
      array[m.id], jsonb_build_object('personal', v_mark || coalesce(m.trace -> 'personal', '{}'))
    )
    from yoke_private.message_by_id(p_step_id) m;
  end if;
end $$;
