-- In words, the values that a part of config_schema allows.
create or replace function yoke_private.setting_wanted(p_schema jsonb) returns text
language plpgsql immutable as $$
declare
  v_least text := coalesce(p_schema ->> 'minimum', p_schema ->> 'minLength', p_schema ->> 'minItems');
  v_most text := coalesce(p_schema ->> 'maximum', p_schema ->> 'maxLength', p_schema ->> 'maxItems');
  v_range text := coalesce(v_least || ' to ' || v_most, 'at least ' || v_least, 'at most ' || v_most);
begin
  return case
    when p_schema ? 'anyOf' then (
      select string_agg(yoke_private.setting_wanted(o), ', or ') from jsonb_array_elements(p_schema -> 'anyOf') o
    )
    when p_schema ? 'enum' then (select string_agg(o::text, ' or ') from jsonb_array_elements(p_schema -> 'enum') o)
    else case p_schema ->> 'type'
      when 'string' then 'a string' || coalesce(' of ' || v_range || ' characters', '')
      when 'array' then 'a list' || coalesce(' of ' || v_range || ' items', '')
      when 'integer' then 'a whole number' || coalesce(' of ' || v_range, '')
      when 'number' then 'a number' || coalesce(' of ' || v_range, '')
      when 'boolean' then 'true or false'
      when 'object' then 'an object'
      else p_schema ->> 'type'
    end
  end;
end $$;
