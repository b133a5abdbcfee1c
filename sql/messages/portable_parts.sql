-- The parts that may be copied to another conversation: text that is not blank, and media if asked for. Null if none.
create or replace function yoke_private.portable_parts(p_body jsonb, p_with_media boolean) returns jsonb
language plpgsql immutable as $$
declare
  v_parts jsonb := jsonb_path_query_array(
    p_body,
    '$.parts[*] ? (
      (@.type == "text"
        && @.text like_regex "[^\\s\u0085\u00a0\u1680\u2000-\u200d\u2028\u2029\u202f\u205f\u2060\u3000\ufeff]")
      || ($media == true && exists(@.blobId))
    )',
    case when p_with_media then '{"media": true}'::jsonb else '{"media": false}' end
  );
begin
  if v_parts @? '$[*].providerData' then
    select jsonb_agg(p.part - 'providerData' order by p.position) into v_parts
    from jsonb_array_elements(v_parts) with ordinality p (part, position);
  end if;
  return nullif(v_parts, '[]');
end $$;
