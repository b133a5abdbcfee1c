-- What a worker's file says of an agent. Its `defaults` are under the empty name.
create or replace function yoke_private.file_entry(p_definitions jsonb, p_name text) returns jsonb
language sql immutable
return coalesce(p_definitions -> p_name, p_definitions -> '');
