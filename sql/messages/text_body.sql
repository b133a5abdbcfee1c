create or replace function yoke_private.text_body(p_text text, p_format text default 'plain') returns jsonb
language sql stable
return jsonb_build_object(
  'parts', jsonb_build_array(jsonb_build_object('type', 'text', 'text', p_text, 'format', p_format))
);
