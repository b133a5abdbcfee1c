-- A call that is deleted while it runs takes its uploads along. A trigger also sees one that began a moment before.
create or replace function yoke_private.uploads_follow() returns trigger
language plpgsql as $$
begin
  perform yoke_private.uploads_discard(old);
  return null;
end $$;

create or replace trigger uploads_follow after delete on yoke_private.tool_calls
for each row when (old.uploads is not null) execute function yoke_private.uploads_follow();
