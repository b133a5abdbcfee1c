-- The ids that a page lies before or after. They are never null, so one plan serves the first page and the rest.
create or replace function yoke_private.page_before(p_id uuid) returns uuid
language sql immutable
return coalesce(p_id, 'ffffffff-ffff-ffff-ffff-ffffffffffff');

create or replace function yoke_private.page_after(p_id uuid) returns uuid
language sql immutable
return coalesce(p_id, '00000000-0000-0000-0000-000000000000');
