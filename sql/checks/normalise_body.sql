-- Keeps the parts and the known meta keys, fills in defaults, and refuses anything malformed.
create or replace function yoke_private.normalise_body(p_body jsonb) returns jsonb
language plpgsql immutable as $$
declare
  v_given jsonb := yoke_private.check_type('body.parts', yoke_private.check_object('body', p_body) -> 'parts', 'array');
  v_count integer := jsonb_array_length(v_given);
  v_parts jsonb[];
  v_meta jsonb;
  v_key text;
begin
  if v_count = 0 then
    raise exception 'body.parts must hold at least one part' using errcode = 'YK400';
  elsif v_count > 256 then
    raise exception 'body.parts holds % parts; the limit is 256', v_count using errcode = 'YK413';
  end if;
  for i in 0 .. v_count - 1 loop
    v_parts[i + 1] := yoke_private.normalise_part('body.parts[' || i::text || ']', v_given -> i);
  end loop;
  if not p_body ? 'meta' then
    return jsonb_build_object('parts', v_parts);
  end if;

  v_given := yoke_private.check_type('body.meta', p_body -> 'meta', 'object');
  if v_given ? 'clientMsgId' then
    v_meta['clientMsgId'] := yoke_private.name_field('body.meta', v_given, 'clientMsgId');
  end if;
  foreach v_key in array array[
    'sourceConversationId', 'sourceMessageId', 'sourceActorId', 'followUp', 'guardianInject'
  ] loop
    if v_given ? v_key then
      v_meta[v_key] := yoke_private.check_type(
        'body.meta.' || v_key, v_given -> v_key, case when v_key ^@ 'source' then 'string' else 'boolean' end
      );
    end if;
  end loop;
  return jsonb_build_object('parts', v_parts)
    || case when v_meta is null then '{}' else jsonb_build_object('meta', v_meta) end;
end $$;
