create or replace function yoke_private.normalise_part(p_path text, p_part jsonb) returns jsonb
language plpgsql immutable as $$
declare
  v_type text := yoke_private.check_type(p_path, p_part, 'object') ->> 'type';
  v_part jsonb;
begin
  if v_type = 'text' then
    if p_part -> 'format' not in ('"plain"', '"markdown"') then
      raise exception '%.format must be plain or markdown', p_path using errcode = 'YK400';
    end if;
    v_part := jsonb_build_object(
      'type', v_type,
      'text', yoke_private.check_type(p_path || '.text', p_part -> 'text', 'string'),
      'format', coalesce(p_part ->> 'format', 'plain')
    );
  elsif v_type in ('image', 'audio', 'video', 'file') then
    if p_part ?| array['data', 'bytes', 'base64', 'url'] then
      raise exception '% must not hold inline bytes: register a blob and pass its blobId', p_path
        using errcode = 'YK400';
    end if;
    if yoke_private.to_uuid(p_part ->> 'blobId') is null then
      raise exception '%.blobId must be a uuid', p_path using errcode = 'YK400';
    end if;
    v_part := jsonb_build_object('type', v_type, 'blobId', lower(p_part ->> 'blobId'));
    if p_part ? 'caption' then
      v_part['caption'] := yoke_private.check_type(p_path || '.caption', p_part -> 'caption', 'string');
    end if;
  elsif v_type = 'reasoning' then
    v_part := jsonb_build_object(
      'type', v_type, 'text', yoke_private.check_type(p_path || '.text', p_part -> 'text', 'string')
    );
  elsif v_type in ('tool_call', 'tool_result') then
    v_part := jsonb_build_object('type', v_type, 'toolCallId', yoke_private.name_field(p_path, p_part, 'toolCallId'));
    if v_type = 'tool_call' then
      v_part['name'] := yoke_private.name_field(p_path, p_part, 'name');
      v_part['input'] := yoke_private.required_field(p_path, p_part, 'input');
      if p_part ? 'checkedInput' then
        v_part['checkedInput'] := p_part -> 'checkedInput';
      end if;
    else
      v_part['output'] := yoke_private.required_field(p_path, p_part, 'output');
      v_part['isError'] := yoke_private.check_type(
        p_path || '.isError', coalesce(p_part -> 'isError', 'false'), 'boolean'
      );
    end if;
  else
    raise exception '%.type must be text, image, audio, video, file, reasoning, tool_call or tool_result', p_path
      using errcode = 'YK400';
  end if;
  if p_part ? 'providerData' then
    v_part['providerData'] := p_part -> 'providerData';
  end if;
  return v_part;
end $$;
