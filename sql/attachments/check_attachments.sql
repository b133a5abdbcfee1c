-- Turns a list of {blobId, to, caption} into media parts that keep their `to`. The locks keep an erasure from deleting
-- a blob that is about to be used.
create or replace function yoke_private.check_attachments(p_tenant_id text, p_attachments jsonb) returns jsonb
language plpgsql as $$
declare
  v_count integer := jsonb_array_length(yoke_private.check_type('attachments', p_attachments, 'array'));
  v_path text;
  v_given jsonb;
  v_part jsonb;
  v_kind text;
  v_parts jsonb := '[]';
begin
  if v_count > 100 then
    raise exception 'attachments holds % files; the limit is 100', v_count using errcode = 'YK413';
  end if;
  perform yoke_private.check_object('attachments', jsonb_build_object('attachments', p_attachments));
  for i in 0 .. v_count - 1 loop
    v_path := format('attachments[%s]', i);
    v_given := yoke_private.check_type(v_path, p_attachments -> i, 'object');
    if v_given -> 'to' not in ('"model"', '"forum"') then
      raise exception '%.to must be model or forum', v_path using errcode = 'YK400';
    end if;
    v_part := yoke_private.normalise_part(v_path, v_given - 'providerData' || '{"type": "file"}');
    select substring(lower(b.mime_type) from '^(image|audio|video)/') into v_kind from yoke.blobs b
    where b.id = (v_part ->> 'blobId')::uuid and b.tenant_id = p_tenant_id for key share;
    if not found then
      raise exception '%.blobId: blob % was not found', v_path, v_part ->> 'blobId' using errcode = 'YK404';
    end if;
    v_parts := v_parts || (
      v_part || jsonb_build_object('type', coalesce(v_kind, 'file'), 'to', coalesce(v_given ->> 'to', 'model'))
    );
  end loop;
  return v_parts;
end $$;
