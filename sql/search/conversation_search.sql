create or replace function yoke.conversation_search(
  tenant_id text, viewer_actor_id uuid, query text, conversation_id uuid default null, branch_id uuid default null,
  before_message_id uuid default null, max_rows integer default 20
) returns setof yoke.messages
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_terms yoke_private.search_term[] := yoke_private.search_terms(query);
  v_has_phrase boolean := exists (select from unnest(v_terms) t where t.forms[1] like '% %');
  v_conversation yoke.conversations;
  v_candidate record;
  v_message yoke.messages;
  v_reading interval := '0';
  v_is_match boolean;
begin
  max_rows := yoke_private.check_page(coalesce(max_rows, 20));
  v_conversation := yoke_private.check_search(tenant_id, viewer_actor_id, conversation_id, branch_id);
  if v_terms is null then
    return;
  end if;

  for v_candidate in
    select * from yoke_private.search_candidates(
      tenant_id, viewer_actor_id, yoke_private.search_tsquery(v_terms), v_conversation, branch_id
    ) c
    where before_message_id is null or c.id < before_message_id order by c.id desc
  loop
    continue when not yoke_private.is_active(tenant_id, v_candidate.conversation_id, viewer_actor_id);
    continue when conversation_id is null
      and exists (select from yoke_private.child_by_id(v_candidate.conversation_id));
    select * into v_message from yoke.messages m where m.id = v_candidate.id;
    continue when v_message.erased_at is not null;
    v_message.body := yoke_private.whole_body(v_message);
    -- The index has settled all but phrases, and holds no monologues.
    if v_message.in_monologue or v_has_phrase then
      select * into v_reading, v_is_match from yoke_private.search_read(v_message.body, v_terms, v_reading);
      continue when not v_is_match;
    end if;
    return next v_message;
    max_rows := max_rows - 1;
    exit when max_rows = 0;
  end loop;
end $$;

comment on function yoke.conversation_search is
  'Finds messages by their words, newest first, in web search syntax: in one timeline of a conversation, or else in '
  'all the forums where the viewer is active.';
call yoke_private.allow('member', 'yoke.conversation_search');
call yoke_private.pin_plans('yoke.conversation_search');
