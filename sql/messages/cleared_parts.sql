-- The text of an agent's message that may leave its monologue, going only by what its step stored. Null if none.
-- `sentText` is what a review or a person put in place of the model's own words.
create or replace function yoke_private.cleared_parts(p_body jsonb, p_trace jsonb) returns jsonb
language sql stable
return case
  when yoke_private.is_stopped(p_trace) or p_trace ->> 'forward' = 'none' then null
  when p_trace ? 'sentText'
    then yoke_private.portable_parts(yoke_private.text_body(p_trace ->> 'sentText', 'markdown'), false)
  else yoke_private.portable_parts(p_body, false)
end;
