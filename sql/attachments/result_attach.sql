-- Adds a call's attachments to the message of its result: first those for the model, then those for the forum, which
-- the trace counts. One that has an `upload` in place of a blobId becomes a blob now. Other uploads are discarded.
create or replace function yoke_private.result_attach(
  p_result yoke_private.new_message, p_call yoke_private.tool_calls, p_attachments jsonb
) returns yoke_private.new_message
language plpgsql as $$
declare
  v_parts jsonb;
  v_for_forum jsonb;
begin
  -- 1. Settle the uploads.
  if p_call.uploads is not null then
    for i in 0 .. coalesce(jsonb_array_length(p_attachments), 0) - 1 loop
      continue when not p_attachments -> i ? 'upload';
      p_attachments[i]['blobId'] := (
        select to_jsonb(b.id)
        from jsonb_to_record(p_attachments -> i -> 'upload') u (
          "mimeType" text, "sizeBytes" bigint, sha256 text, "storageKey" text, filename text,
          width integer, height integer
        ), yoke.blob_register(
          p_call.tenant_id, u."mimeType", u."sizeBytes", u.sha256, u."storageKey", u.filename, u.width, u.height
        ) b
      );
    end loop;
    perform yoke_private.uploads_discard(p_call);
    update yoke_private.tool_calls c set uploads = null where c.id = p_call.id;
  end if;

  -- 2. Add the parts.
  v_parts := yoke_private.check_attachments(p_call.tenant_id, coalesce(p_attachments, '[]'));
  v_for_forum := jsonb_path_query_array(v_parts, '$[*] ? (@.to == "forum")');
  p_result.body := yoke_private.normalise_body(jsonb_build_object(
    'parts', (p_result.body -> 'parts') || jsonb_path_query_array(v_parts, '$[*] ? (@.to == "model")') || v_for_forum
  ));

  -- 3. Egress goes by the setting under which the call was made.
  if v_for_forum <> '[]' then
    p_result.trace := coalesce(p_result.trace, '{}') || jsonb_strip_nulls(jsonb_build_object(
      'forumFiles', jsonb_array_length(v_for_forum),
      'forward', (select m.trace -> 'forward' from yoke_private.message_by_id(p_call.message_id) m)
    ));
  end if;
  return p_result;
end $$;
