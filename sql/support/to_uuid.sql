-- Null where a cast would raise.
create or replace function yoke_private.to_uuid(p_text text) returns uuid
language sql immutable
return case when p_text ~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' then p_text::uuid end;
