-- A conversation or a person, as tools and models are told of them.
create or replace function yoke_private.identity(p_id uuid, p_key text, p_metadata jsonb) returns json
language sql stable
return json_build_object('id', p_id, 'key', p_key, 'metadata', p_metadata);
