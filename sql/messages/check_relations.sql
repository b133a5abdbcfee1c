-- Returns the relations sorted and without repeats, or null for none.
create or replace function yoke_private.check_relations(
  p_conversation yoke.conversations, p_author_actor_id uuid, p_relations jsonb, p_member uuid
) returns jsonb
language plpgsql stable as $$
declare
  v_count integer := jsonb_array_length(yoke_private.check_type('relations', p_relations, 'array'));
  v_path text;
  v_type text;
  v_target_id uuid;
  v_target yoke.messages;
  v_checked jsonb[];
begin
  if v_count > 256 then
    raise exception 'relations holds % entries; the limit is 256', v_count using errcode = 'YK413';
  end if;
  for i in 0 .. v_count - 1 loop
    v_path := format('relations[%s]', i);
    v_type := yoke_private.check_type(v_path, p_relations -> i, 'object') ->> 'relationType';
    v_target_id := yoke_private.to_uuid(p_relations -> i ->> 'targetMessageId');
    if v_type is null or v_type not in ('reply', 'edit', 'reaction', 'mirror') then
      raise exception '%.relationType must be reply, edit, reaction or mirror', v_path using errcode = 'YK400';
    elsif v_target_id is null then
      raise exception '%.targetMessageId must be a uuid', v_path using errcode = 'YK400';
    end if;

    select * into v_target from yoke.messages m where m.id = v_target_id and m.tenant_id = p_conversation.tenant_id;
    if not found or (v_type <> 'mirror' and v_target.conversation_id <> p_conversation.id) then
      raise exception '%: message % was not found in this %', v_path, v_target_id,
        case v_type when 'mirror' then 'tenant' else 'conversation' end using errcode = 'YK404';
    elsif p_member is not null
      and not yoke_private.is_active(v_target.tenant_id, v_target.conversation_id, p_member) then
      raise exception '%: a member can mirror only what it can see', v_path using errcode = 'YK403';
    elsif v_type = 'edit'
      and yoke_private.actor_of(v_target.author_participant_id) is distinct from p_author_actor_id then
      raise exception '%: only the author of message % may edit it', v_path, v_target_id using errcode = 'YK403';
    end if;
    v_checked := v_checked || jsonb_build_object('relationType', v_type, 'targetMessageId', v_target_id);
  end loop;
  return (select jsonb_agg(distinct r order by r) from unnest(v_checked) r);
end $$;
