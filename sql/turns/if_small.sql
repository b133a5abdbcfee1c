-- A stored value, or null if it may be over 2 kB. It tells without reading the value.
create or replace function yoke_private.if_small(p_value jsonb) returns jsonb
language sql stable
return case when pg_column_size(p_value) < 2000 and pg_column_compression(p_value) is null then p_value end;
