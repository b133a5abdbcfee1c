-- The parts of a tool's result that may leave its monologue. Null if none.
create or replace function yoke_private.forum_files(p_result yoke.messages) returns jsonb
language plpgsql immutable as $$
begin
  if p_result.trace -> 'forumFiles' is null or p_result.trace ->> 'forward' = 'none' then
    return null;
  end if;
  return nullif(
    jsonb_path_query_array(
      p_result.body, '$.parts[last + 1 - $forumFiles to last] ? (exists(@.blobId))', p_result.trace
    ),
    '[]'
  );
end $$;
