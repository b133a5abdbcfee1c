-- The text of an agent's message that may leave its monologue, going only by what its step stored. Null if none.
-- `sentText` is what a review or a person put in place of the model's own words, and `citedText` is those words
-- with their citations numbered.
create or replace function yoke_private.cleared_parts(p_body jsonb, p_trace jsonb) returns jsonb
language sql stable
return case
  when yoke_private.is_stopped(p_trace) or p_trace ->> 'forward' = 'none' then null
  when p_trace ?| '{sentText, citedText}' then yoke_private.portable_parts(
    yoke_private.text_body(coalesce(p_trace ->> 'sentText', p_trace ->> 'citedText'), 'markdown'), false
  )
  else yoke_private.portable_parts(p_body, false)
end;
