create or replace function yoke_private.name_field(p_path text, p_object jsonb, p_key text) returns jsonb
language sql immutable
return to_jsonb(yoke_private.check_name(
  p_path || '.' || p_key, yoke_private.check_type(p_path || '.' || p_key, p_object -> p_key, 'string') #>> '{}'
));
