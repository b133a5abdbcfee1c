--! Previous: sha1:0e822d3c20c3d24008fb246dd993639a085fe37d
--! Hash: sha1:739bacf0d26fe17859efd135fb16ab2c8e7cd40b
--! Message: Desks and memory

-- yoke-step: index
create index if not exists outbox_history on yoke_private.outbox (join_id) where gate = 'history';

-- yoke-step: change Let a queued copy carry a trace
alter table yoke_private.outbox add column if not exists trace jsonb;

-- yoke-step: change Add staff
--! Included staff/tables.sql
-- The stints that conversation_add_staff began. A stint is one of them from its start to its end, or never.
create table yoke_private.staff (
  participant_id uuid not null,
  tenant_id text not null,
  primary key (participant_id, tenant_id),
  foreign key (participant_id, tenant_id) references yoke.participants on delete cascade
);
--! EndIncluded staff/tables.sql

-- yoke-step: change Add hand-overs
--! Included handoffs/tables.sql
-- A hand-over that has been made.
create table yoke_private.handoffs (
  to_participant_id uuid not null,
  tenant_id text not null,
  forum_id uuid not null,
  call_id uuid, -- null if the app made it
  turn_ids uuid[] not null, -- the old agent's turns whose input the new one was given
  after_seq integer not null, -- the forum's last message at the time
  created_at timestamptz not null default yoke_private.clock(),
  primary key (to_participant_id, tenant_id),
  foreign key (forum_id, tenant_id) references yoke.conversations on delete cascade
);
create index handoffs_forum on yoke_private.handoffs (forum_id, created_at);

-- A call of transfer_to_NAME that the `handoffs` task has yet to deal with. Nothing else changes its row.
create table yoke_private.transfers (
  call_id uuid not null,
  tenant_id text not null,
  turn_id uuid not null,
  error text, -- of its last try, unless that only had to wait
  retry_at timestamptz not null default yoke_private.now(),
  created_at timestamptz not null default yoke_private.clock(),
  primary key (call_id, tenant_id),
  foreign key (call_id, tenant_id) references yoke_private.tool_calls on delete cascade
);
create index transfers_retry on yoke_private.transfers (retry_at);
--! EndIncluded handoffs/tables.sql

-- yoke-step: change Note which joins have to do with children
alter table yoke_private.joins add column if not exists root_id uuid, add column if not exists has_delegated boolean;

-- yoke-step: change Record the tools of each worker
alter table yoke_private.workers add column if not exists tools text[] not null default '{}';
alter type yoke_private.usage_change drop attribute if exists "rootId", add attribute "rootId" uuid;

-- yoke-step: change Count every request at the model gates

-- yoke-step: change Add the spelling rules of search
--! Included search/search_signs.sql
-- The spaces, punctuation, symbols and emoji beyond ASCII, as the inside of a bracket expression.
-- They are listed by number so that no locale has a say.
create or replace function yoke_private.search_signs() returns text
language sql immutable as $$
  select '\u0080-\u00ac\u00ae-\u00bf\u00d7\u00f7\u02bc\u037e\u0387\u055d\u0589\u05be\u05f3\u05f4\u060c\u061b\u061f'
    '\u066a-\u066d\u06d4\u0964\u0965\u0e2f\u0e3f\u0f0b-\u0f14\u104a\u104b\u1360-\u1368\u1680\u17d4-\u17db'
    '\u2000-\u200b\u200e-\u205f\u2061-\u2bff\u2e00-\u2e7f\u3000-\u3004\u3008-\u303f\u30fb\ufe00-\ufe1f\ufe30-\ufe6f'
    '\ufeff-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65\uffe0-\uffff\U0001f000-\U0001faff'
$$;
--! EndIncluded search/search_signs.sql
--! Included search/search_syllable.sql
-- A pattern for the least piece of a script in which spaces do not show where a word ends: a Chinese, Japanese or
-- Korean character, or a Thai, Lao, Burmese or Khmer letter with the vowels and marks that belong to it.
create or replace function yoke_private.search_syllable() returns text
language sql immutable as $$
  select '[\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003ffff]'
    '|[\u0e40-\u0e44\u0ec0-\u0ec4]?[\u0e01-\u0e2e\u0e46\u0e81-\u0eae\u1000-\u102a\u1780-\u17b3]'
    '[\u0e30-\u0e3a\u0e45\u0e47-\u0e4e\u0eb0-\u0ebd\u0ec8-\u0ecd\u102b-\u103e\u17b4-\u17d3]*'
$$;
--! EndIncluded search/search_syllable.sql
--! Included search/search_fold.sql
-- One spelling for all the ways to write a text: whatever its case, accents, width or normal form, and whatever the
-- database's locale. Indexes hold what this returns, so a change here needs them built again.
create or replace function yoke_private.search_fold(p_text text) returns text
language plpgsql immutable strict as $$
declare
  v_zero integer;
begin
  if octet_length(p_text) = length(p_text) then
    return lower(p_text collate "C");
  end if;
  -- Normalising sorts each run of marks in quadratic time. U+034F ends a run, and means nothing else.
  if octet_length(p_text) > 1000 then
    p_text := regexp_replace(p_text collate "C", '[^\u0001-\u007f]{100}', E'\\&\u034f', 'g');
  end if;
  -- Accents, Hebrew and Arabic vowel points, and invisible characters go. Other marks are part of the spelling.
  p_text := regexp_replace(
    lower(normalize(p_text, nfkd) collate "und-x-icu") collate "C",
    '[\u00ad\u0300-\u034e\u0350-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\u200c\u200d\u2060]+', '', 'g'
  );
  -- Most Latin and Cyrillic text needs nothing more.
  if p_text collate "C" !~ '[\u00df\u00e6\u0153\u00f8\u0142\u0111\u0127\u0131\u03c2\u034f\u0649-\U0010ffff]' then
    return p_text;
  end if;
  p_text := replace(normalize(p_text, nfc), E'\u034f', '');
  -- Unicode does not take these apart, but people type others for them: the sharp s, ligatures, letters with a stroke,
  -- the dotless i, the final sigma, and the Persian forms of yeh and kaf.
  if p_text collate "C" ~ '[\u00df\u00e6\u0153\u00f8\u0142\u0111\u0127\u0131\u03c2\u0649\u06a9\u06cc]' then
    p_text := translate(
      replace(replace(replace(p_text, E'\u00df', 'ss'), E'\u00e6', 'ae'), E'\u0153', 'oe'),
      E'\u00f8\u0142\u0111\u0127\u0131\u03c2\u0649\u06a9\u06cc', E'oldhi\u03c3\u064a\u0643\u064a'
    );
  end if;
  -- Arabic, Persian, Devanagari and Thai digits, each from its zero.
  if p_text collate "C" ~ '[\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\u0e50-\u0e59]' then
    foreach v_zero in array array[x'660', x'6f0', x'966', x'e50']::integer[] loop
      for v_digit in 0..9 loop
        p_text := replace(p_text, chr(v_zero + v_digit), v_digit::text);
      end loop;
    end loop;
  end if;
  return p_text;
end $$;
--! EndIncluded search/search_fold.sql
--! Included search/search_split.sql
-- A text as folded words, with one space between them and perhaps at either end. PostgreSQL's own parser costs every
-- post several times as much, hides the words inside tags, paths and addresses, and overflows on a long text.
create or replace function yoke_private.search_split(p_text text) returns text
language plpgsql immutable strict as $$
begin
  if octet_length(p_text) > length(p_text) then
    p_text := regexp_replace(p_text collate "C", '[' || yoke_private.search_signs() || ']+', ' ', 'g');
    if octet_length(p_text) > length(p_text) then
      p_text := yoke_private.search_fold(p_text);
      -- Each syllable counts as a word, and a longer word is found as a phrase. Korean does have spaces, so a
      -- middle dot keeps a phrase from running across one.
      if p_text collate "C" ~ '[\u0e00-\U0003ffff]' then
        p_text := regexp_replace(
          p_text collate "C", '([\uac00-\ud7a3])[\u0001-/:-@]+(?=[\uac00-\ud7a3])', E'\\1\u00b7', 'g'
        );
        p_text := regexp_replace(p_text collate "C", yoke_private.search_syllable(), ' \& ', 'g');
      end if;
    end if;
  end if;
  return regexp_replace(lower(p_text collate "C"), '[\u0001-/:-@[-`{-\u007f]+', ' ', 'g');
end $$;
--! EndIncluded search/search_split.sql
--! Included search/search_vector.sql
-- What an index holds for a text: its words, without positions.
create or replace function yoke_private.search_vector(p_text text) returns tsvector
language plpgsql immutable strict cost 1000 as $$
declare
  v_text text := yoke_private.search_split(p_text);
begin
  if octet_length(v_text) < 2047 then
    return array_to_tsvector(array_remove(string_to_array(v_text, ' '), ''));
  end if;
  -- A tsvector takes words under 2047 bytes, and 1 MiB of them. That is room for any body, unless folding has
  -- lengthened it, as it does a few letters: then the longest words are left out.
  return array_to_tsvector(array(
    select sized.word from (
      select d.word, sum(octet_length(d.word)) over (order by octet_length(d.word) rows unbounded preceding) as total
      from (
        select distinct word collate "C"
        from string_to_table(v_text, ' ') word where octet_length(word) between 1 and 2046
      ) d
    ) sized
    where sized.total < 1048576
  ));
end $$;
--! EndIncluded search/search_vector.sql
--! Included search/search_key.sql
-- The index's key for a block of 512 seqs in a forum. Block -1 stands for all after the first, so that a message in a
-- short forum needs one key, and any forum can be read with two.
create or replace function yoke_private.search_key(p_conversation_id uuid, p_block integer) returns bigint
language sql immutable as $$
  select pg_catalog.uuid_hash_extended(p_conversation_id, p_block)
$$;
--! EndIncluded search/search_key.sql
--! Included search/search_keys.sql
-- The scopes in which a message is indexed. Two scopes may share a hash, so whoever reads by key also checks the row.
create or replace function yoke_private.search_keys(p_tenant_id text, p_conversation_id uuid, p_seq integer)
returns bigint[]
language sql immutable as $$
  select array[
    pg_catalog.hashtextextended(p_tenant_id, 0), yoke_private.search_key(p_conversation_id, p_seq / 512),
    yoke_private.search_key(p_conversation_id, case when p_seq < 512 then 0 else -1 end)
  ]
$$;
--! EndIncluded search/search_keys.sql

-- yoke-step: index Index messages by their folded words
--! Included search/messages_words.sql
-- With the scopes in the index, a search reads only the matches in its own.
-- New entries wait in a list that every search reads, and that a post empties when it is full, so the list is short.
create index messages_words on yoke.messages using gin (
  yoke_private.search_vector(yoke_private.search_text(body)), yoke_private.search_keys(tenant_id, conversation_id, seq)
) with (gin_pending_list_limit = 512) where not in_monologue;
--! EndIncluded search/messages_words.sql

-- yoke-step: change Mark direct threads
alter table yoke_private.bridge_threads add column if not exists is_direct boolean not null default false;

-- yoke-step: change Say whom a draft is for
--! Included memories/draft_person.sql
-- Set if a draft's step was shown something that is this person's own. Nobody sees the draft once another has joined.
alter table yoke_private.draft_chunks add column if not exists person_id uuid;
--! EndIncluded memories/draft_person.sql

-- yoke-step: change Add memories
alter type yoke_private.swap_change add attribute personal jsonb;
--! Included memories/tables.sql
-- A person who has had a memory. The row's lock guards all of theirs, and comes after those of messages.
create table yoke_private.memory_owners (
  actor_id uuid not null,
  tenant_id text not null,
  forgotten integer not null default 0, -- rises when a memory is deleted or erased
  primary key (actor_id, tenant_id),
  foreign key (actor_id, tenant_id) references yoke.actors on delete cascade
);

create table yoke.memories (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  actor_id uuid not null,
  key text not null,
  text text not null,
  written_by text not null check (written_by in ('app', 'member', 'agent')),
  source_message_id uuid,
  turn_id uuid,
  created_at timestamptz not null default yoke_private.clock(),
  primary key (id, tenant_id),
  unique (actor_id, key, tenant_id),
  foreign key (actor_id, tenant_id) references yoke_private.memory_owners on delete cascade
);
comment on table yoke.memories is
  'What is known about a person. A member sees its own, except those that the app wrote.';
comment on column yoke.memories.id is 'New each time that the text under a key is replaced, as is created_at.';
comment on column yoke.memories.actor_id is 'The person whom it is about.';
comment on column yoke.memories.written_by is 'app, member or agent.';
comment on column yoke.memories.source_message_id is 'The message that it came from, whose erasure erases it.';
comment on column yoke.memories.turn_id is 'The turn in which an agent wrote it.';

-- Every message that a memory came from. A row outlives a text that is replaced, since monologues may still hold that.
create table yoke_private.memory_sources (
  message_id uuid not null,
  memory_id uuid not null,
  tenant_id text not null,
  actor_id uuid not null,
  conversation_id uuid not null,
  primary key (message_id, memory_id, tenant_id),
  foreign key (message_id, tenant_id) references yoke.messages on delete cascade
);
create index memory_sources_conversation on yoke_private.memory_sources (conversation_id);
--! EndIncluded memories/tables.sql

-- yoke-step: index
create index if not exists participants_left on yoke.participants (actor_id) where left_at is not null;

-- yoke-step: change Replace functions and views

drop function if exists yoke_private.outbox_drain(text, integer, jsonb, boolean, uuid, text, text);
drop function if exists yoke_private.outbox_tenants(text, text, integer);

drop function if exists yoke_private.join_open(yoke.participants, uuid, text);
drop function if exists yoke_private.stint_set_state(yoke.participants, text);

drop function if exists yoke_private.usage_today(text, text);
--! Included deploys/decline_verdicts.sql
-- What is to be done about each declined turn, if anything.
create or replace view yoke_private.decline_verdicts as
select d.turn_id, t.monologue_id, d.cause, d.notice, case
  -- It may be declined once more, and then adds to this row.
  when t.fence = d.fence + 1 then null
  when t.fence is distinct from d.fence then 'forget'
  when exists (select from yoke_private.tools_for(d.tenant_id) supplied where supplied.name = any (d.tools))
    then 'forget'
  when d.agent_version <> (
    select i.version from yoke_private.join_by_id(d.join_id) j join yoke.actor_instances i on i.actor_id = j.actor_id
  ) then 'forget'
  -- With no worker at all, or with one that has yet to try, the turn waits without limit.
  when fleet.profiles is null or not fleet.profiles <@ d.profiles then
    case when d.unknown_since is not null then 'offer' end
  when d.defers then 'forget'
  when d.unknown_since is null then 'park'
  when greatest(d.unknown_since, fleet.up_since) <= yoke_private.now() - interval '15 minutes' then 'fail'
end as verdict
from yoke_private.declined_turns d
left join yoke_private.live_turn_by_id(d.turn_id) t on true
cross join lateral (
  select array_agg(distinct w.profile) as profiles, min(w.started_at) as up_since from yoke_private.workers w
  where coalesce(w.only_tenant_id, d.tenant_id) = d.tenant_id
) fleet;
--! EndIncluded deploys/decline_verdicts.sql

--! Included conversations/conversation_update_actor.sql
create or replace function yoke.conversation_update_actor(tenant_id text, actor_id uuid, metadata jsonb)
returns setof yoke.actors rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_actor yoke.actors;
begin
  metadata := yoke_private.check_object('metadata', coalesce(metadata, 'null'));
  update yoke.actors a set metadata = metadata
  where a.id = actor_id and a.tenant_id = tenant_id returning a.* into v_actor;
  if not found then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  if v_actor.is_agent then
    raise exception 'actor % is an agent, which keeps the name given to agent_create', actor_id using errcode = 'YK400';
  end if;
  return next v_actor;
end $$;

comment on function yoke.conversation_update_actor is
  'Replaces the metadata of an actor that is not an agent. Models see a new name on later messages only.';
call yoke_private.allow('app', 'yoke.conversation_update_actor');
call yoke_private.pin_plans('yoke.conversation_update_actor');
--! EndIncluded conversations/conversation_update_actor.sql
--! Included messages/append.sql
-- The one write path: numbers and stores messages, starts the turns they call for, queues their copies and announces
-- them. Returns them in the order given. The caller has checked them and holds their conversations' locks.
--
-- Arrays are matched with array_position rather than joined, which keeps every plan a plain index lookup.
create or replace function yoke_private.append(p_new_messages yoke_private.new_message[]) returns yoke.messages[]
language plpgsql as $$
declare
  v_tick constant interval := '1 microsecond';
  v_new yoke_private.new_message;
  v_message yoke.messages;
  v_messages yoke.messages[];
  v_has_links boolean;
  v_at integer;
  -- One element for each conversation:
  v_ids uuid[] := '{}';
  v_counts integer[];
  v_seqs integer[];
  v_times timestamptz[];
  v_has_input boolean[];
  -- One element for each monologue that gets input to answer:
  v_needs_turn uuid[] := '{}';
  v_requesters uuid[] := '{}';
  -- One element for each turn that starts:
  v_started_in uuid[];
  v_started uuid[];
begin
  if coalesce(cardinality(p_new_messages), 0) = 0 then
    return '{}';
  end if;

  -- 1. Count each conversation's messages, and see who asks for an answer.
  foreach v_new in array p_new_messages loop
    v_at := coalesce(array_position(v_ids, v_new.conversation_id), cardinality(v_ids) + 1);
    v_ids[v_at] := v_new.conversation_id;
    v_counts[v_at] := coalesce(v_counts[v_at], 0) + 1;
    v_has_links := v_has_links or v_new.relations is not null
      or v_new.body -> 'meta' ? 'clientMsgId' or v_new.body @? '$.parts[*].blobId';
    continue when v_new.gate is distinct from 'answer' or v_new.turn_id is not null;
    v_at := array_position(v_needs_turn, v_new.conversation_id);
    if v_at is null then
      v_needs_turn := array_append(v_needs_turn, v_new.conversation_id);
      v_requesters := array_append(v_requesters, yoke_private.asker(v_new.body, v_new.trace));
    elsif v_new.body #> '{meta,followUp}' is distinct from 'true' and v_new.trace -> 'ownTurn' is null
      and v_requesters[v_at] is distinct from yoke_private.asker(v_new.body, v_new.trace) then
      v_requesters[v_at] := null;
    end if;
  end loop;

  -- 2. Reserve their seqs and times, and start a turn where none is live.
  with heads as (
    update yoke.conversations c set
      last_seq = c.last_seq + v_counts[array_position(v_ids, c.id)],
      last_message_at = greatest(yoke_private.clock(), c.last_message_at)
        + v_counts[array_position(v_ids, c.id)] * v_tick
    where c.id = any (v_ids)
    returning c.id, c.last_seq, c.last_message_at, v_counts[array_position(v_ids, c.id)] as added
  )
  select array_agg(h.id), array_agg(h.last_seq - h.added), array_agg(h.last_message_at - h.added * v_tick)
  into v_ids, v_seqs, v_times from heads h;
  if v_needs_turn <> '{}' then
    select array_agg(t.monologue_id), array_agg(t.id) into v_started_in, v_started
    from yoke_private.turns_start(v_needs_turn, v_requesters) t;
  end if;

  -- 3. Number each message, and give input to the turn that it started.
  foreach v_new in array p_new_messages loop
    v_at := array_position(v_ids, v_new.conversation_id);
    v_seqs[v_at] := v_seqs[v_at] + 1;
    v_times[v_at] := v_times[v_at] + v_tick;
    if v_new.gate = 'answer' and v_new.turn_id is null then
      v_new.turn_id := v_started[array_position(v_started_in, v_new.conversation_id)];
      if v_new.trace ? 'ownTurn' and yoke_private.asker(v_new.body, v_new.trace)
        is distinct from v_requesters[array_position(v_needs_turn, v_new.conversation_id)] then
        v_new.turn_id := null;
      end if;
      -- A follow-up waits for the live turn, unless it is the input that started it.
      if v_new.body #> '{meta,followUp}' = 'true' and (v_new.turn_id is null or v_has_input[v_at]) then
        v_new.turn_id := null;
        v_new.trace['heldBy'] := (
          select to_jsonb(t.id) from yoke_private.live_turns t where t.monologue_id = v_new.conversation_id
        );
      end if;
      v_has_input[v_at] := true;
    end if;
    v_message.id := yoke_private.new_id();
    v_message.seq := v_seqs[v_at];
    v_message.created_at := v_times[v_at];
    v_message.tenant_id := v_new.tenant_id;
    v_message.conversation_id := v_new.conversation_id;
    v_message.type := v_new.type;
    v_message.author_participant_id := v_new.author_participant_id;
    v_message.body := v_new.body;
    v_message.branch_id := v_new.branch_id;
    v_message.source_message_id := v_new.source_message_id;
    v_message.turn_id := v_new.turn_id;
    v_message.in_monologue := v_new.in_monologue;
    v_message.gate := v_new.gate;
    v_message.trace := v_new.trace;
    v_messages := array_append(v_messages, v_message);
  end loop;

  -- 4. Store and announce them, then queue their copies.
  with stored as (
    insert into yoke.messages select * from unnest(v_messages)
  )
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  select m.id, m.tenant_id, m.conversation_id, 'conversation.message.posted', jsonb_build_object('seq', m.seq),
    m.created_at
  from unnest(v_messages) m;

  if v_has_links then
    perform yoke_private.store_links(p_new_messages, v_messages);
  end if;
  perform yoke_private.outbox_enqueue(v_messages);
  return v_messages;
end $$;
--! EndIncluded messages/append.sql
--! Included messages/body_text.sql
-- A body's text parts as one text. Null if it has none.
create or replace function yoke_private.body_text(p_body jsonb) returns text
language sql immutable as $$
  select string_agg(p.part ->> 'text', E'\n\n' order by p.position)
  from jsonb_array_elements(p_body -> 'parts') with ordinality p (part, position) where p.part ->> 'type' = 'text'
$$;

call yoke_private.allow('app', 'yoke_private.body_text');
--! EndIncluded messages/body_text.sql
--! Included messages/cleared_parts.sql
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
--! EndIncluded messages/cleared_parts.sql
--! Included blobs/blob_get.sql
create or replace function yoke.blob_get(tenant_id text, blob_id uuid) returns setof yoke.blobs rows 1
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_actor_id uuid := yoke_private.member_actor(tenant_id);
begin
  return query select * from yoke.blobs b
    where b.id = blob_id and b.tenant_id = tenant_id
      and (v_actor_id is null or yoke_private.can_see_blob(tenant_id, blob_id, v_actor_id));
  if not found then
    raise exception 'blob % was not found', blob_id using errcode = 'YK404';
  end if;
end $$;

comment on function yoke.blob_get is
  'Looks a blob up. A member finds only its own uploads, and those used in a conversation that it is in.';
call yoke_private.allow('member', 'yoke.blob_get');
call yoke_private.pin_plans('yoke.blob_get');
--! EndIncluded blobs/blob_get.sql
--! Included agents/stint_set_state.sql
-- An agent that is paused or has left falls silent at once, on every timeline. Its turns are cancelled, but for one
-- that the caller says is done.
create or replace function yoke_private.stint_set_state(
  p_stint yoke.participants, p_state text, p_done_turn_id uuid default null
) returns void
language plpgsql as $$
declare
  v_join yoke_private.joins;
begin
  perform yoke_private.lock_forum(p_stint.tenant_id, p_stint.conversation_id);
  for v_join in
    update yoke_private.joins j set state = p_state
    where j.forum_id = p_stint.conversation_id and j.forum_participant_id = p_stint.id
      and j.state not in (p_state, 'left')
    returning j.*
  loop
    delete from yoke_private.schedules s where s.join_id = v_join.id and p_state = 'left';
    update yoke_private.schedules s set paused = (p_state = 'paused') where s.join_id = v_join.id;
    continue when p_state = 'active';
    perform yoke_private.inputs_show(array_agg(i.id))
    from yoke_private.awaiting_input i where i.monologue_id = v_join.monologue_id;
    update yoke_private.awaiting_input i set gate = p_state where i.monologue_id = v_join.monologue_id;
    update yoke_private.outbox o set gate = p_state
    where o.stage collate "C" = 'ingestion' and o.tenant_id || '' = v_join.tenant_id -- as in outbox_of
      and o.join_id = v_join.id and coalesce(o.gate, 'answer') = 'answer';
    perform yoke_private.outbox_withhold(v_join.id, null, p_state);
    perform yoke_private.turn_stop(t, case t.id when p_done_turn_id then 'done' else 'cancelled' end, null, null)
    from yoke_private.live_turns t where t.monologue_id = v_join.monologue_id;
  end loop;
end $$;
--! EndIncluded agents/stint_set_state.sql
--! Included agents/agent_create.sql
create or replace function yoke.agent_create(tenant_id text, name text, config jsonb default null)
returns setof yoke.actors rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  config := case when config <> 'null' then yoke_private.check_config(tenant_id, name, config) end;
  with instance as (
    insert into yoke.actor_instances as i (tenant_id, actor_id, name, config)
    values (
      yoke_private.check_name('tenant_id', tenant_id), yoke_private.new_id(), yoke_private.check_name('name', name),
      config
    )
    on conflict do nothing returning i.id, i.actor_id
  )
  insert into yoke.actors (id, tenant_id, is_agent, metadata)
  select i.actor_id, tenant_id, true, jsonb_build_object('name', name, 'actorInstanceId', i.id) from instance i;
  if not found and config is not null then
    update yoke.actor_instances i set config = config, version = i.version + 1
    where i.name = name and i.tenant_id = tenant_id and i.config is distinct from config;
  end if;
  return query select * from yoke.actors a
    where a.id = (select i.actor_id from yoke.actor_instances i where i.name = name and i.tenant_id = tenant_id);
end $$;

comment on function yoke.agent_create is
  'Creates the tenant''s agent of this name, or returns it. A config replaces the stored one, and null keeps it. '
  'A config that is known to be wrong, or that sets a locked field, is refused with the field''s name.';
call yoke_private.allow('app', 'yoke.agent_create');
call yoke_private.pin_plans('yoke.agent_create');
--! EndIncluded agents/agent_create.sql
--! Included agents/agent_pause.sql
create or replace function yoke.agent_pause(tenant_id text, conversation_id uuid, actor_id uuid) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.stint_set_state(yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id), 'paused')
$$;

comment on function yoke.agent_pause is
  'Hands a forum to people: the agent''s turn is cancelled, and it reads along in silence until agent_resume.';
call yoke_private.allow('app', 'yoke.agent_pause');
call yoke_private.pin_plans('yoke.agent_pause');
--! EndIncluded agents/agent_pause.sql
--! Included agents/agent_resume.sql
create or replace function yoke.agent_resume(tenant_id text, conversation_id uuid, actor_id uuid) returns void
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select yoke_private.stint_set_state(yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id), 'active')
$$;

comment on function yoke.agent_resume is 'Lets a paused agent answer again. What was posted meanwhile stays context.';
call yoke_private.allow('app', 'yoke.agent_resume');
call yoke_private.pin_plans('yoke.agent_resume');
--! EndIncluded agents/agent_resume.sql
--! Included agents/gate_monologue_post.sql
-- Decides what a post made straight to a monologue means to its agent.
create or replace function yoke_private.gate_monologue_post(
  p_new yoke_private.new_message, p_join_id uuid, p_author_actor_id uuid
)
returns yoke_private.new_message
language plpgsql stable as $$
declare
  v_join yoke_private.joins;
  v_author yoke.actors;
begin
  select * into v_join from yoke_private.joins j where j.id = p_join_id;
  if v_join.monologue_id <> p_new.conversation_id then
    raise exception 'monologue % has been compacted: post to % instead', p_new.conversation_id, v_join.monologue_id
      using errcode = 'YK409';
  end if;
  if p_author_actor_id = v_join.actor_id then
    return p_new;
  end if;
  select * into v_author from yoke.actors a where a.id = p_author_actor_id;
  p_new.trace := jsonb_strip_nulls(yoke_private.speaker(v_author) || jsonb_build_object('actorId', v_author.id));
  p_new.gate := case
    when p_new.body #> '{meta,guardianInject}' = 'true' then 'guidance'
    when p_new.type <> 'message' or yoke_private.portable_parts(p_new.body, true) is null then 'context'
    when v_join.state <> 'active' then v_join.state
    else 'answer'
  end;
  if p_new.gate = 'answer' then
    p_new.trace := p_new.trace || yoke_private.direct_input_trace(v_join.actor_id);
  end if;
  return p_new;
end $$;
--! EndIncluded agents/gate_monologue_post.sql
--! Included agents/join_create.sql
-- Joins an agent's stint to one timeline of its forum, with an empty monologue.
create or replace function yoke_private.join_create(p_stint yoke.participants, p_branch_id uuid, p_state text)
returns yoke_private.joins
language plpgsql as $$
declare
  v_join yoke_private.joins;
begin
  v_join.id := yoke_private.new_id();
  v_join.tenant_id := p_stint.tenant_id;
  v_join.forum_id := p_stint.conversation_id;
  v_join.branch_id := p_branch_id;
  v_join.actor_id := p_stint.actor_id;
  v_join.forum_participant_id := p_stint.id;
  v_join.state := p_state;
  v_join.root_id := (select c.root_id from yoke_private.child_by_id(v_join.forum_id) c);
  v_join := yoke_private.monologue_open(v_join);
  insert into yoke_private.joins select (v_join).*;
  return v_join;
end $$;
--! EndIncluded agents/join_create.sql
--! Included agents/join_open.sql
-- Joins an agent's stint to one timeline of its forum, which is locked. What was said there before becomes context,
-- but for the messages that the caller is going to queue itself.
create or replace function yoke_private.join_open(
  p_stint yoke.participants, p_branch_id uuid, p_state text, p_except_ids uuid[] default '{}'
) returns yoke_private.joins
language plpgsql as $$
declare
  v_join yoke_private.joins := yoke_private.join_create(p_stint, p_branch_id, p_state);
begin
  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, gate, cost)
  select 'ingestion', v_join.tenant_id, v_join.id, m.id, 'history', yoke_private.copy_cost(m.body)
  from yoke_private.timeline_last(v_join.forum_id, p_branch_id, null, 1000) m
  where m.id <> all (p_except_ids) order by m.seq;
  if found then
    perform yoke_private.wake('ingestion');
  end if;
  return v_join;
end $$;
--! EndIncluded agents/join_open.sql
--! Included agents/lock_forum.sql
-- Stops all work on a forum until commit, its sub-agents' too.
-- Whoever needs both takes the forum first, then monologues.
create or replace function yoke_private.lock_forum(p_tenant_id text, p_forum_id uuid) returns void
language plpgsql as $$
declare
  v_has_delegated boolean;
begin
  perform yoke_private.lock_for_change(p_tenant_id, p_forum_id);
  select bool_or((yoke_private.lock_monologue(j.id)).has_delegated) into v_has_delegated
  from (select j.id from yoke_private.joins j where j.forum_id = p_forum_id order by j.id) j;
  if v_has_delegated then
    perform yoke_private.lock_forum(p_tenant_id, d.child_id)
    from yoke_private.delegations d where d.parent_id = p_forum_id and d.is_open order by d.child_id;
  end if;
end $$;
--! EndIncluded agents/lock_forum.sql
--! Included usage/apply_usage.sql
-- Records model calls. Their turn may be over and its forum gone, but nothing is written for a deleted tenant.
create or replace function yoke_private.apply_usage(p_changes jsonb) returns void
language plpgsql as $$
declare
  v_calls yoke_private.usage[];
begin
  with stored as (
    insert into yoke_private.usage as u (
      turn_id, fence, ordinal, conversation_id, requester_actor_id, tenant_id, agent, model, purpose,
      input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost, child_conversation_id
    )
    select c."turnId", c.fence, c.ordinal, coalesce(c."rootId", c."conversationId"), c."requesterActorId",
      agent.tenant_id, agent.name,
      left(c.model, 255), c.purpose, c."inputTokens", c."cacheReadTokens", c."cacheWriteTokens", c."outputTokens",
      c."reasoningTokens", trim_scale(round(c.cost, 10)), case when c."rootId" is not null then c."conversationId" end
    from jsonb_populate_recordset(null::yoke_private.usage_change, p_changes) c, lateral (
      -- tenant_delete takes the agents before the usage, so with this lock it either sees these rows or prevents them.
      select i.tenant_id, i.name from yoke.actor_instances i where i.actor_id = c."actorId" for key share skip locked
    ) agent
    on conflict do nothing
    returning u
  )
  select array_agg(s.u) into v_calls from stored s;
  perform yoke_private.usage_days_add(v_calls);
end $$;
--! EndIncluded usage/apply_usage.sql
--! Included usage/usage_today.sql
-- What has been used since midnight UTC: by an agent, by its tenant's agents but p_named, and by all of them.
create or replace function yoke_private.usage_today(
  p_tenant_id text, p_agent text, p_named text[] default '{}', out agent_tokens bigint, out agent_cost numeric,
  out unnamed_tokens bigint, out unnamed_cost numeric, out tenant_cost numeric
)
language plpgsql stable as $$
begin
  select sum(d.input_tokens + d.output_tokens) filter (where d.agent = p_agent),
    sum(d.cost) filter (where d.agent = p_agent),
    sum(d.input_tokens + d.output_tokens) filter (where d.agent <> all (p_named)),
    sum(d.cost) filter (where d.agent <> all (p_named)), sum(d.cost)
  into agent_tokens, agent_cost, unnamed_tokens, unnamed_cost, tenant_cost
  from yoke_private.usage_days d where d.tenant_id = p_tenant_id and d.day = yoke_private.today();
end $$;

call yoke_private.pin_plans('yoke_private.usage_today');
--! EndIncluded usage/usage_today.sql
--! Included turns/asker.sql
-- The person behind a monologue's input, or null for the system or an agent. It reads only what Yoke itself wrote:
-- the trace, and the meta of a copy, which ingestion builds afresh. So no text or meta in a post can change it.
create or replace function yoke_private.asker(p_body jsonb, p_trace jsonb) returns uuid
language sql immutable
return case
  when p_trace ?| '{note,handedOver}' then p_trace ->> 'requesterId'
  when not p_trace ? 'authorKind' then coalesce(p_trace ->> 'actorId', p_body #>> '{meta,sourceActorId}')
end::uuid;
--! EndIncluded turns/asker.sql
--! Included turns/awaiting_input.sql
-- Input that calls for an answer and that no turn has taken yet. monologue_id is spelled as in the index of such
-- rows, which leaves the planner no way to walk a whole monologue instead.
create or replace view yoke_private.awaiting_input as
select m.id, coalesce(m.turn_id, m.conversation_id) as monologue_id, m.turn_id, m.gate, m.trace,
  yoke_private.asker(m.body, m.trace) as asker_id, m.seq
from yoke.messages m
where m.gate = 'answer' and m.turn_id is null;
--! EndIncluded turns/awaiting_input.sql
--! Included turns/turns.sql
-- The union has no join or filter inside it, so that `order by id` can merge the two tables' indexes and need no sort.
-- The tokens are subqueries, which cost nothing unless they are selected.
create or replace view yoke.turns as
select t.id, t.tenant_id, j.forum_id as conversation_id, j.branch_id, j.actor_id, t.status, t.steps,
  (select coalesce(sum(u.input_tokens), 0)::bigint from yoke_private.usage u where u.turn_id = t.id) as input_tokens,
  (select coalesce(sum(u.output_tokens), 0)::bigint from yoke_private.usage u where u.turn_id = t.id) as output_tokens,
  t.error, t.created_at, t.started_at, t.finished_at, t.requester_actor_id,
  (select o.value from yoke_private.outputs o where o.turn_id = t.id and t.status = 'done') as output
from (
  select id, tenant_id, join_id, status, steps, error, created_at, started_at, null::timestamptz as finished_at,
    requester_actor_id, only_chores
  from yoke_private.live_turns
  union all
  select id, tenant_id, join_id, status, steps, error, created_at, started_at, finished_at, requester_actor_id, false
  from yoke_private.ended_turns
) t join yoke_private.joins j on j.id = t.join_id
where not t.only_chores;

comment on view yoke.turns is 'An agent''s work from new input to its last output.';
comment on column yoke.turns.conversation_id is 'The forum.';
comment on column yoke.turns.status is
  'queued, running, waiting (for an approval, an external tool, a sub-agent, a hand-over or a held reply), '
  'done, failed or cancelled.';
comment on column yoke.turns.input_tokens is 'The sum of the turn''s rows in yoke.usage, as is output_tokens.';
comment on column yoke.turns.error is 'Why the turn failed, or why it is queued again.';
comment on column yoke.turns.requester_actor_id is
  'The person who wrote all the input that the turn answers. Null if there is no one such person.';
comment on column yoke.turns.output is 'The value with which the turn ended, if its agent has an output schema.';
call yoke_private.allow('app', 'yoke.turns');
--! EndIncluded turns/turns.sql
--! Included turns/inputs_show.sql
-- Prompts leave out input that waits for its author's own turn. This ends that wait, for those of these inputs that are
-- of that kind, from the next step on. Their monologues are locked.
create or replace function yoke_private.inputs_show(p_message_ids uuid[]) returns void
language plpgsql as $$
begin
  perform yoke_private.messages_mark(array_agg(m.id), jsonb_build_object('shownFrom', c.last_seq))
  from unnest(p_message_ids) given (id), yoke_private.message_by_id(given.id) m,
    yoke_private.conversation_by_id(m.conversation_id) c
  where m.trace ? 'ownTurn'
  group by c.last_seq;
end $$;
--! EndIncluded turns/inputs_show.sql
--! Included turns/apply_step.sql
-- Stores model steps. One without calls ends its turn. One that is sent again, because the answer to its commit was
-- lost, is known by its number and stored once. One that has missed a review, which was bound while it was under way,
-- is dropped, and its worker takes the step again. So is one that saw something personal, if someone else has joined.
create or replace function yoke_private.apply_step(p_changes jsonb) returns void
language plpgsql as $$
declare
  v_steps yoke_private.step_change[];
  v_turn_ids uuid[];
  v_new_messages yoke_private.new_message[];
  v_messages yoke.messages[];
  v_final uuid[];
  v_reviewed uuid[];
begin
  select array_agg(s), array_agg(s."turnId") into v_steps, v_turn_ids
  from jsonb_populate_recordset(null::yoke_private.step_change, p_changes) s
  where (
    not exists (select from yoke_private.bound_hooks)
    or coalesce(s.reviewers, '[]') @> yoke_private.reviewers_of(s."turnId")
  ) and (
    s.trace -> 'personal' is null or (s.trace #>> '{personal,personId}')::uuid = yoke_private.sole_person(s."turnId")
  );

  with counted as (
    update yoke_private.live_turns t set
      steps = t.steps + 1, failures = 0, outages = 0, delayed_at = null, error = null,
      crashes = case when t.crashes > 0 then yoke_private.crashes_after_progress(t.id, t.crashes) else 0 end,
      open_calls = jsonb_array_length(v_steps[array_position(v_turn_ids, t.id)].calls)
    where t.id = any (v_turn_ids) and t.steps + 1 = v_steps[array_position(v_turn_ids, t.id)].number
    returning t.id, t.join_id, t.open_calls, v_steps[array_position(v_turn_ids, t.id)] as step
  )
  select
    array_agg(yoke_private.new_message(
      j.tenant_id, j.monologue_id, yoke_private.normalise_body((t.step).body), p_in_monologue => true,
      p_author => j.monologue_participant_id, p_turn_id => t.id, p_trace => (t.step).trace
    )) filter (where (t.step).body is not null),
    coalesce(array_agg(t.id) filter (where t.open_calls = 0 and not yoke_private.is_stopped((t.step).trace)), '{}'),
    array_agg(t.id) filter (where (t.step).review is not null)
  into v_new_messages, v_final, v_reviewed
  from counted t, yoke_private.join_by_id(t.join_id) j;

  v_messages := yoke_private.append(v_new_messages);
  if v_reviewed is not null then
    perform yoke_private.review_store(m, v_steps[array_position(v_turn_ids, m.turn_id)])
    from unnest(v_messages) m where m.turn_id = any (v_reviewed);
  end if;
  if v_final <> '{}' then
    perform yoke_private.turns_end(v_final, 'done', null);
  end if;
  if cardinality(v_final) < cardinality(v_turn_ids) then
    perform yoke_private.calls_open(m, v_steps[array_position(v_turn_ids, m.turn_id)].calls)
    from unnest(v_messages) m where m.turn_id <> all (v_final) and not yoke_private.is_stopped(m.trace);
  end if;
end $$;
--! EndIncluded turns/apply_step.sql
--! Included turns/awaits_witnesses.sql
-- A charge for this worker's death is in doubt until the new turns that were there have got through.
create or replace function yoke_private.awaits_witnesses(p_charged_for uuid) returns boolean
language sql stable
return p_charged_for is not null and exists (
  select from yoke_private.live_turns w
  where w.crashes > 0 and w.witnessed = p_charged_for and w.status <> 'waiting' and w.run_at <= yoke_private.now()
);
--! EndIncluded turns/awaits_witnesses.sql
--! Included turns/suspects_pick.sql
-- The turns that have met several deaths and may now start on this worker, with their monologues locked. They go in
-- order: the tenant with fewest first, and then those that allow most company. A turn that has met one death is claimed
-- like any other, and comes first in its tenant.
-- apart_tenant is the tenant, if any, whose turn the worker then runs apart.
create or replace function yoke_private.suspects_pick(
  p_worker_id uuid, p_profile text, p_max integer, p_only_tenant text, out picked uuid[], out apart_tenant text
)
language plpgsql as $$
declare
  v_now timestamptz := yoke_private.clock();
  v_running integer;
  v_company integer;
  v_live uuid[];
  v_spread text[];
  v_own integer;
  v_room integer;
  v_taking_over text[] := '{}';
  v_turn record;
begin
  picked := '{}';
  select count(*), min(t.company) filter (where t.crashes > 1), min(t.tenant_id) filter (where t.crashes > 1)
  into v_running, v_company, apart_tenant
  from yoke_private.live_turns t where t.crashes > 0 and t.worker_id = p_worker_id;

  -- These turns keep other suspects off their worker for a whole step, so a tenant's get at most half of the workers.
  -- A worker that has died but is not yet given up would let them have every one that lives.
  v_live := array(
    select w.id from yoke_private.workers w where w.seen_at > v_now - interval '1.5 seconds' and not w.is_stalled
  );
  v_spread := array(
    select t.tenant_id from yoke_private.live_turns t
    where t.crashes > 1 and t.worker_id = any (v_live) and t.worker_id <> p_worker_id
    group by t.tenant_id having count(distinct t.worker_id) >= cardinality(v_live) / 2
  );

  for v_turn in
    select t.id, t.tenant_id, t.monologue_id, t.crashes, t.company, wait.is_patient
    from yoke_private.live_turns t,
      -- One that has died apart waits for a try that can prove its guilt, but other tenants' turns may never let it.
      lateral (select t.company = 0 and t.run_at > v_now - t.crashes * interval '5 seconds' as is_patient) wait
    where t.crashes > 0 and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
      and t.tenant_id = coalesce(p_only_tenant, t.tenant_id) and yoke_private.is_open_to(t.id, t.fence, p_profile)
      and (t.crashes = 1 or t.tenant_id <> all (v_spread))
      and not (wait.is_patient and yoke_private.awaits_witnesses(t.charged_for))
    order by t.crashes > 1, count(*) over (partition by t.tenant_id),
      -- While deaths go on there is always a larger group, so the older half minute goes first.
      floor(extract(epoch from v_now - t.created_at) / 30) desc, t.company desc, t.charges, t.run_at
  loop
    exit when cardinality(picked) = p_max or v_company <= 1;
    continue when v_turn.tenant_id = any (v_taking_over);
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    if v_turn.crashes = 1 then
      v_taking_over := v_taking_over || v_turn.tenant_id;
      continue;
    end if;
    v_room := greatest(least(v_company, v_turn.company), 1) - cardinality(picked);
    exit when v_turn.is_patient and v_running + cardinality(v_taking_over) >= v_room;
    -- The others do not wait for other tenants' takeovers, of which there may be no end, nor behind a turn that does.
    select v_room - count(*) filter (where t.crashes > 1),
      count(*) filter (where t.crashes = 1 and t.tenant_id = v_turn.tenant_id)
    into v_room, v_own from yoke_private.live_turns t where t.crashes > 0 and t.worker_id = p_worker_id;
    if v_own > 0 and v_own >= v_room then
      v_taking_over := v_taking_over || v_turn.tenant_id;
      continue;
    end if;
    exit when v_room <= 0;
    picked := picked || v_turn.id;
    v_company := least(v_company, v_turn.company);
    apart_tenant := v_turn.tenant_id;
  end loop;
  apart_tenant := case when v_company <= 1 then apart_tenant end;
end $$;
--! EndIncluded turns/suspects_pick.sql
--! Included turns/turn_cancel.sql
create or replace function yoke.turn_cancel(tenant_id text, turn_id uuid) returns setof yoke.turns rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_turn yoke_private.live_turns;
begin
  perform yoke_private.lock_forum(tenant_id, (yoke_private.find_turn(tenant_id, turn_id)).conversation_id);
  select * into v_turn from yoke_private.live_turns t where t.id = turn_id;
  if found then
    perform yoke_private.outbox_withhold(v_turn.join_id, turn_id, 'cancelled');
    perform yoke_private.turn_stop(v_turn, 'cancelled', null, null);
  end if;
  return next yoke_private.find_turn(tenant_id, turn_id);
end $$;

comment on function yoke.turn_cancel is
  'Stops a turn: its model call and tools are aborted, and nothing more of it is forwarded. '
  'A turn that has ended is returned as it is.';
call yoke_private.allow('app', 'yoke.turn_cancel');
call yoke_private.pin_plans('yoke.turn_cancel');
--! EndIncluded turns/turn_cancel.sql
--! Included turns/turn_metadata.sql
-- What turns_advance leaves out when it is large.
create or replace function yoke_private.turn_metadata(
  p_conversation_id uuid, p_requester_id uuid, out conversation jsonb, out requester jsonb
)
language sql stable as $$
  select (select c.metadata from yoke.conversations c where c.id = p_conversation_id),
    (select a.metadata from yoke.actors a where a.id = p_requester_id)
$$;

call yoke_private.pin_plans('yoke_private.turn_metadata');
--! EndIncluded turns/turn_metadata.sql
--! Included turns/turn_retry.sql
create or replace function yoke.turn_retry(tenant_id text, turn_id uuid) returns setof yoke.turns rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_join yoke_private.joins := yoke_private.lock_monologue(
    (select t.join_id from yoke_private.ended_turns t where t.id = turn_id and t.tenant_id = tenant_id)
  );
  v_status text := (yoke_private.find_turn(tenant_id, turn_id)).status;
begin
  if v_status not in ('failed', 'cancelled') or v_join.id is null then
    raise exception 'turn % is %: only a failed or cancelled turn can be retried', turn_id, v_status
      using errcode = 'YK409';
  elsif v_join.state <> 'active' then
    raise exception 'the agent of turn % %', turn_id,
      case v_join.state when 'left' then 'has left the forum' else 'is paused' end
      using errcode = 'YK409';
  elsif exists (select from yoke_private.live_turns t where t.monologue_id = v_join.monologue_id) then
    raise exception 'the agent of turn % is busy with another turn in this forum: retry when that has ended', turn_id
      using errcode = 'YK409';
  elsif not yoke_private.turn_has_input(turn_id, v_join.monologue_id) then
    raise exception 'turn % has nothing to answer: it was only a compaction, '
      'or its input has been erased or summarised', turn_id
      using errcode = 'YK409';
  end if;

  with revived as (
    delete from yoke_private.ended_turns t where t.id = turn_id returning t.*
  )
  insert into yoke_private.live_turns (
    id, tenant_id, join_id, monologue_id, fence, steps, steps_before_retry, created_at, started_at, requester_actor_id
  )
  select t.id, t.tenant_id, t.join_id, v_join.monologue_id, t.fence + 1, t.steps, t.steps,
    t.created_at, t.started_at,
    -- Its next step also sees what others have asked since, which may be just as unanswered.
    case when not exists (
      select from yoke.messages m
      where m.conversation_id = v_join.monologue_id and m.gate = 'answer'
        and case when m.trace ? 'ownTurn'
          then (select e.created_at > t.created_at and e.status <> 'done' from yoke_private.ended_turns e
            where e.id = m.turn_id)
          else m.created_at >= t.created_at
        end
        and yoke_private.asker(m.body, m.trace) is distinct from t.requester_actor_id
    ) then t.requester_actor_id end
  from revived t;
  perform yoke_private.wake('processor');
  return next yoke_private.find_turn(tenant_id, turn_id);
end $$;

comment on function yoke.turn_retry is
  'Queues a failed or cancelled turn again. '
  'It carries on after its stored steps, with a fresh step limit, and repeats no tool call by itself.';
call yoke_private.allow('app', 'yoke.turn_retry');
call yoke_private.pin_plans('yoke.turn_retry');
--! EndIncluded turns/turn_retry.sql
--! Included turns/turn_stop.sql
-- Ends a turn early, with this status. Every open call gets a result, so the transcript stays valid.
create or replace function yoke_private.turn_stop(
  p_turn yoke_private.live_turns, p_status text, p_error text, p_notice text
) returns void
language plpgsql as $$
begin
  if p_turn.status = 'waiting' then
    perform yoke_private.reply_drop(p_turn.id, 'cancelled', null);
  end if;
  perform yoke_private.calls_finish(jsonb_agg(jsonb_build_object(
    'callId', c.id, 'isError', true,
    'output', case when c.attempts > 0 and c.kind <> 'sql'
      then 'The call was cancelled while it ran, so it may have taken effect.'
      else 'The call was cancelled before it took effect.'
    end
  ) order by c.id))
  from yoke_private.tool_calls c where c.turn_id = p_turn.id and c.status <> 'done';

  if p_notice is not null and not p_turn.only_chores then
    perform yoke_private.append(array[yoke_private.new_message(
      j.tenant_id, j.monologue_id, yoke_private.normalise_body(yoke_private.text_body(p_notice)),
      p_in_monologue => true, p_author => j.monologue_participant_id, p_turn_id => p_turn.id,
      p_trace => '{"note": "failure"}'
    )])
    from yoke_private.joins j where j.id = p_turn.join_id;
  end if;
  perform yoke_private.turns_end(array[p_turn.id], p_status, left(p_error, 2000));
  if p_status = 'cancelled' then
    perform yoke_private.wake('heartbeat');
  end if;
end $$;
--! EndIncluded turns/turn_stop.sql
--! Included turns/turn_suspect.sql
-- Queues a turn again, because its worker has died with p_suspects suspects running. Its monologue is locked.
create or replace function yoke_private.turn_suspect(p_turn yoke_private.live_turns, p_suspects integer) returns void
language plpgsql as $$
declare
  v_ran_apart boolean := p_turn.crashes > 1 and p_turn.company <= 1;
  v_is_in_doubt boolean := v_ran_apart and yoke_private.awaits_witnesses(p_turn.charged_for);
  -- Other tenants' turns that had met one death may have been beside it.
  v_is_charged boolean := v_ran_apart and p_suspects = 1 and not v_is_in_doubt;
begin
  -- It was there when another turn was charged, and has met a death again, so it may have caused that one too.
  update yoke_private.live_turns t set charges = t.charges - 1, charged_for = null
  where p_turn.crashes > 0 and t.id = any (array(
    select s.id from yoke_private.live_turns s
    where s.crashes > 0 and s.charged_for = p_turn.witnessed for no key update skip locked
  ));

  update yoke_private.live_turns t set
    -- Quartering the group finds one culprit among hundreds in a few deaths, and a few rounds of steps after each.
    company = case when v_ran_apart then 0 else greatest(p_suspects / 4, 1) end,
    charges = case when v_ran_apart then t.charges + v_is_charged::integer else 0 end,
    charged_for = case when v_is_charged then t.worker_id when v_is_in_doubt then t.charged_for end,
    run_at = case when v_ran_apart then yoke_private.clock() else t.run_at end,
    witnessed = case when t.crashes = 0 then t.worker_id end
  where t.id = p_turn.id;
  perform yoke_private.turn_release(p_turn.id, 'queued', p_error => 'its worker stopped answering', p_crashed => true);
end $$;
--! EndIncluded turns/turn_suspect.sql
--! Included turns/turns_advance.sql
-- Moves running turns, whose monologues are locked, to what comes next, and describes those that a worker still holds.
-- With `calls` the worker runs them; without, it calls the model on the monologue up to lastSeq.
create or replace function yoke_private.turns_advance(p_turn_ids uuid[]) returns json
language plpgsql as $$
declare
  v_with_calls uuid[];
  v_ids uuid[];
  v_monologue_ids uuid[];
begin
  -- 1. A turn with open calls starts them, or waits for them.
  select array_agg(t.id) filter (where t.open_calls > 0 or t.ends_after_calls),
    array_agg(t.id) filter (where not t.only_chores), array_agg(t.monologue_id) filter (where not t.only_chores)
  into v_with_calls, v_ids, v_monologue_ids from yoke_private.live_turns t where t.id = any (p_turn_ids);
  if v_with_calls is not null then
    perform yoke_private.calls_advance(id) from unnest(v_with_calls) id;
    select array_agg(t.id), array_agg(t.monologue_id) into v_ids, v_monologue_ids
    from yoke_private.live_turns t where t.id = any (v_ids) and t.open_calls = 0;
  end if;

  -- 2. A turn that is due for a step takes the input that has come meanwhile.
  if v_ids is not null then
    perform yoke_private.turns_take_input(v_ids, v_monologue_ids);
  end if;

  -- 3. Describe them, in the order given. What is large is left for the worker to read when it has room.
  return array_to_json(array(
    select state from unnest(p_turn_ids) with ordinality given (id, position), lateral (
      select t.id as "turnId", t.fence, t.tenant_id as "tenantId", j.branch_id as "branchId", j.actor_id as "actorId",
        t.monologue_id as "monologueId", c.last_seq as "lastSeq", c.erasures as "historyVersion",
        c.last_message_at as "lastMessageAt", (select yoke_private.epoch()) as epoch,
        t.steps, t.steps_before_retry as "stepsBeforeRetry", t.failures, t.crashes, t.charges,
        t.outages, 1000 * extract(epoch from yoke_private.now() - t.delayed_at) as "delayedMs",
        t.chores, t.only_chores as "onlyChores", d.version as "definitionVersion", j.root_id as "rootId",
        (
          select yoke_private.identity(f.id, f.key, yoke_private.if_small(f.metadata))
          from yoke.conversations f where f.id = j.forum_id
        ) as conversation,
        (
          select yoke_private.identity(a.id, a.key, yoke_private.if_small(a.metadata))
          from yoke.actors a where a.id = t.requester_actor_id
        ) as requester,
        case when t.open_calls > 0 then yoke_private.calls_running(t.id) end as calls,
        case when exists (select from yoke_private.bound_hooks) then yoke_private.hooks_of(j.actor_id) end as hooks,
        -- Usually all that is new to the worker, its last step and what followed, which then needs no second trip.
        (
          select json_agg(yoke_private.monologue_entry(m, j.monologue_participant_id) order by m.seq)
          from yoke.messages m
          where t.open_calls = 0 and m.conversation_id = t.monologue_id and m.seq > c.last_seq - 2
            and yoke_private.if_small(m.body) is not null and m.trace -> 'wholeIn' is null
            and coalesce(m.trace -> 'sentText', m.trace -> 'feedback', m.trace -> 'citedText') is null
        ) as latest
      from yoke_private.live_turn_by_id(given.id) t, yoke_private.join_by_id(t.join_id) j,
        yoke_private.conversation_by_id(t.monologue_id) c, yoke_private.definition_version(j.actor_id) d
      where t.status = 'running'
    ) state
    order by given.position
  ));
end $$;
--! EndIncluded turns/turns_advance.sql
--! Included turns/turns_end.sql
-- Ends turns whose monologues are locked, and starts the next wherever input or a chore is waiting.
create or replace function yoke_private.turns_end(p_turn_ids uuid[], p_status text, p_error text) returns void
language plpgsql as $$
declare
  v_waiting uuid[];
  v_with_chores yoke_private.live_turns[];
begin
  with ended as (
    delete from yoke_private.live_turns t where t.id = any (p_turn_ids) returning t.*, t as turn
  ), recorded as (
    insert into yoke_private.ended_turns (
      id, tenant_id, join_id, status, fence, steps, error, created_at, started_at, requester_actor_id
    )
    select t.id, t.tenant_id, t.join_id, p_status, t.fence, t.steps, p_error, t.created_at, t.started_at,
      t.requester_actor_id
    from ended t where not t.only_chores or p_status = 'failed'
    returning id, tenant_id, join_id
  ), announced as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, turn_id, turn_status)
    select 'egress', r.tenant_id, r.join_id, r.id, p_status from recorded r
  )
  select
    array_agg(t.monologue_id) filter (
      -- `offset 0` keeps this a probe for each turn, not a hash of all the waiting input.
      where exists (select from yoke_private.awaiting_input i where i.monologue_id = t.monologue_id offset 0)
    ),
    array_agg(t.turn) filter (where t.chores <> '{}' and not t.only_chores)
  into v_waiting, v_with_chores
  from ended t;
  perform yoke_private.wake('egress');

  if v_waiting is not null then
    -- The asker who has waited longest starts it, and taking the input compares the others with that one.
    perform yoke_private.turns_take_input(array_agg(t.id), array_agg(t.monologue_id))
    from yoke_private.turns_start(v_waiting, array(
      select (select i.asker_id from yoke_private.awaiting_input i where i.monologue_id = w.id order by i.seq limit 1)
      from unnest(v_waiting) with ordinality w (id, position) order by w.position
    )) t;
  end if;
  if v_with_chores is not null then
    perform yoke_private.chore_request(t.monologue_id, chore)
    from unnest(v_with_chores) t, yoke_private.join_by_id(t.join_id) j, unnest(t.chores) chore where j.state <> 'left';
  end if;
end $$;
--! EndIncluded turns/turns_end.sql
--! Included turns/turns_take_input.sql
-- Gives each turn the input that waits in its monologue, except follow-ups that are held until it ends, and others'
-- input that is to have its own turn. Other input from anyone but its requester leaves a turn with none, for good.
create or replace function yoke_private.turns_take_input(p_turn_ids uuid[], p_monologue_ids uuid[]) returns void
language plpgsql as $$
declare
  v_turn_ids uuid[];
  v_asker_ids uuid[];
  v_hidden_ids uuid[];
begin
  with taken as (
    update yoke_private.awaiting_input i set turn_id = p_turn_ids[array_position(p_monologue_ids, i.monologue_id)]
    where i.monologue_id = any (p_monologue_ids)
      and (i.trace ->> 'heldBy')::uuid is distinct from p_turn_ids[array_position(p_monologue_ids, i.monologue_id)]
      and (i.trace -> 'ownTurn' is null or i.asker_id is not distinct from (
        select t.requester_actor_id from yoke_private.live_turns t where t.monologue_id = i.monologue_id
      ))
    returning i.id, i.turn_id, i.asker_id, i.trace ? 'ownTurn' as is_hidden
  )
  select array_agg(t.turn_id), array_agg(t.asker_id), array_agg(t.id) filter (where t.is_hidden)
  into v_turn_ids, v_asker_ids, v_hidden_ids from taken t;
  if v_hidden_ids is not null then
    perform yoke_private.inputs_show(v_hidden_ids);
  end if;
  if v_turn_ids is not null then
    update yoke_private.live_turns t set requester_actor_id = null
    where t.id = any (array(
      select own.id from unnest(v_turn_ids, v_asker_ids) i (turn_id, asker_id),
        yoke_private.live_turn_by_id(i.turn_id) own
      where own.requester_actor_id is distinct from i.asker_id
    ));
  end if;
end $$;
--! EndIncluded turns/turns_take_input.sql
--! Included tools/tool_calls.sql
create or replace view yoke.tool_calls as
select c.id, c.tenant_id, j.forum_id as conversation_id, j.actor_id, c.turn_id, c.message_id, c.tool_call_id, c.name,
  (
    select coalesce(p.part -> 'checkedInput', p.part -> 'input')
    from yoke.messages m, jsonb_path_query_first(
      m.body, 'strict $.parts[*] ? (@.toolCallId == $id)', jsonb_build_object('id', c.tool_call_id)
    ) p (part)
    where m.id = c.message_id
  ) as input,
  c.kind, c.status, c.attempts, c.is_error, c.due_at, c.created_at, c.started_at, c.finished_at,
  c.requester_actor_id
from yoke_private.tool_calls c,
  lateral (select j.forum_id, j.actor_id from yoke_private.joins j where j.id = c.join_id limit 1) j;

comment on view yoke.tool_calls is 'Each call that a model made. Its result is a message in the monologue.';
comment on column yoke.tool_calls.input is
  'What runs, defaults included. For a TypeScript tool without approval, it is the input as the model wrote it.';
comment on column yoke.tool_calls.kind is
  'worker (TypeScript), sql, external, agent (a sub-agent), handoff or output.';
comment on column yoke.tool_calls.status is 'approval, ready, running or done.';
comment on column yoke.tool_calls.due_at is 'When the approval expires, or the external call times out.';
comment on column yoke.tool_calls.requester_actor_id is 'The turn''s requester when the call was made.';
call yoke_private.allow('app', 'yoke.tool_calls');
--! EndIncluded tools/tool_calls.sql
--! Included tools/call_input.sql
-- A call's input as it was checked, from the body of its step.
create or replace function yoke_private.call_input(p_call yoke_private.tool_calls, p_step_body jsonb) returns jsonb
language sql stable
return (
  select coalesce(part -> 'checkedInput', part -> 'input') from jsonb_path_query_first(
    p_step_body, 'strict $.parts[*] ? (@.toolCallId == $id)', jsonb_build_object('id', p_call.tool_call_id)
  ) part
);
--! EndIncluded tools/call_input.sql
--! Included tools/call_start.sql
-- Starts a call that may now run, and is not one that a worker runs. A capability's own kind of call is started by the
-- function yoke_private.start_KIND(p_call, p_input), and is open until something gives calls_finish its result.
create or replace function yoke_private.call_start(p_call yoke_private.tool_calls, p_step_body jsonb) returns void
language plpgsql as $$
begin
  if p_call.kind = 'external' then
    perform yoke_private.call_offer(p_call);
    return;
  end if;
  update yoke_private.tool_calls c set status = 'running', attempts = 1, started_at = yoke_private.clock()
  where c.id = p_call.id returning c.* into p_call;
  execute format('select yoke_private.%I($1, $2)', 'start_' || p_call.kind)
  using p_call, yoke_private.call_input(p_call, p_step_body);
end $$;
--! EndIncluded tools/call_start.sql
--! Included tools/calls_running.sql
-- The calls that a turn's worker is to run. They all come from one step, which is read once for all their inputs.
-- A SQL tool reads its own. Unless p_whole, large inputs are left out, and their calls say that they are `unread`.
create or replace function yoke_private.calls_running(p_turn_id uuid, p_whole boolean default false) returns json
language plpgsql stable as $$
declare
  v_calls yoke_private.tool_calls[] := array(
    select c from yoke_private.tool_calls c
    where c.turn_id = p_turn_id and c.status = 'running' and c.kind in ('worker', 'sql')
  );
  v_parts jsonb;
  v_is_large boolean;
begin
  if exists (select from unnest(v_calls) c where c.kind = 'worker') then
    -- Backwards, so that the first of two parts with one id wins, as in yoke.tool_calls.
    select jsonb_object_agg(p.part ->> 'toolCallId', p.part order by p.position desc) into v_parts
    from yoke.messages m, jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
    where m.id = v_calls[1].message_id and p.part ->> 'type' = 'tool_call';
  end if;
  -- A number's text may be far longer than its stored form. The stored size comes first, since it is free to ask.
  v_is_large := not p_whole and (pg_column_size(v_parts) > 32000 or octet_length(v_parts::text) > 32000);
  if v_is_large then
    v_parts := null;
  end if;
  return (
    select json_agg(json_build_object(
      'id', c.id, 'name', c.name, 'kind', c.kind, 'toolCallId', c.tool_call_id, 'input', p.part -> 'input',
      'checked', case when c.decision = 'approved' or p.part ? 'checkedInput' then
        json_build_object('input', coalesce(p.part -> 'checkedInput', p.part -> 'input'))
      end,
      'unread', coalesce(v_is_large and c.kind = 'worker', false)
    ) order by c.id)
    from unnest(v_calls) c, lateral (select v_parts -> c.tool_call_id) p (part)
  );
end $$;

call yoke_private.pin_plans('yoke_private.calls_running');
--! EndIncluded tools/calls_running.sql
--! Included tools/running_call.sql
create or replace function yoke_private.running_call(p_call_id uuid) returns yoke.tool_calls
language plpgsql stable as $$
begin
  return (select c from yoke.tool_calls c where c.id = p_call_id and c.status = 'running');
end $$;

call yoke_private.pin_plans('yoke_private.running_call');
--! EndIncluded tools/running_call.sql
--! Included tools/sql_tool_run.sql
-- Runs a SQL tool and stores its result in one transaction. Any error, or a lost fence, rolls back both.
-- It changes none of PostgreSQL's settings, so the tool plans and resolves names as it would anywhere else.
create or replace function yoke_private.sql_tool_run(p_call_id uuid, p_fence integer) returns void
language plpgsql as $$
declare
  v_call yoke.tool_calls := yoke_private.running_call(p_call_id);
  v_output jsonb;
  -- For tool_attach. What an earlier tool left in the session must not count.
  v_settings text := set_config('yoke.running_call', p_call_id::text, true) || set_config('yoke.attachments', '', true);
begin
  if v_call.id is null then
    return;
  end if;
  execute format('select to_jsonb(%s($1, $2))', yoke_private.check_handler((
    select to_regprocedure(t.handler || '(jsonb, jsonb)')
    from yoke_private.tools_for(v_call.tenant_id) t where t.name = v_call.name
  ))) into v_output using v_call.input, yoke_private.call_context(v_call);
  set constraints all immediate;
  perform yoke_private.sql_tool_finish(v_call, p_fence, v_output);
end $$;
--! EndIncluded tools/sql_tool_run.sql
--! Included tools/tool_approve.sql
create or replace function yoke.tool_approve(
  tenant_id text, call_id uuid, decided_by text default null, reason text default null
) returns setof yoke.approvals rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke_private.call_decide(
    tenant_id, call_id, 'approved', yoke_private.decider(tenant_id, call_id, decided_by), reason
  )
$$;

comment on function yoke.tool_approve is
  'Lets a call in yoke.approvals run, with exactly the input shown there, and records who decided and why. '
  'The app must give decided_by. A member decides only a call that asks it, and is recorded by its actor''s id.';
call yoke_private.allow('member', 'yoke.tool_approve');
call yoke_private.pin_plans('yoke.tool_approve');
--! EndIncluded tools/tool_approve.sql
--! Included tools/tool_deny.sql
create or replace function yoke.tool_deny(
  tenant_id text, call_id uuid, decided_by text default null, reason text default null
) returns setof yoke.approvals rows 1
language sql security definer set search_path = pg_catalog, pg_temp as $$
  select * from yoke_private.call_decide(
    tenant_id, call_id, 'denied', yoke_private.decider(tenant_id, call_id, decided_by), reason
  )
$$;

comment on function yoke.tool_deny is
  'Refuses a call in yoke.approvals, and records who decided. The model is given the reason. '
  'The app must give decided_by. A member decides only a call that asks it, and is recorded by its actor''s id.';
call yoke_private.allow('member', 'yoke.tool_deny');
call yoke_private.pin_plans('yoke.tool_deny');
--! EndIncluded tools/tool_deny.sql
--! Included search/search_tokens.sql
-- A query's words and quoted phrases as they were typed, each with any minus sign before it.
create or replace function yoke_private.search_tokens(p_query text) returns text[]
language plpgsql immutable as $$
begin
  if p_query is null or p_query !~ '\S' then
    raise exception 'query must not be blank' using errcode = 'YK400';
  elsif length(p_query) > 500 then
    raise exception 'query is % characters long; the limit is 500', length(p_query) using errcode = 'YK413';
  end if;
  return array(select (regexp_matches(
    regexp_replace(p_query collate "C", '[\u201c-\u201e\uff02]', '"', 'g'),
    '-?"[^"]*"?|[^\s\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"]+', 'g'
  ))[1]);
end $$;
--! EndIncluded search/search_tokens.sql
--! Included search/search_terms.sql
-- Reads web search syntax: words, "a phrase", -without and `or`. Words that signs join, as in an address, are a phrase.
create or replace function yoke_private.search_terms(p_query text) returns yoke_private.search_term[]
language plpgsql stable as $$
declare
  v_token text;
  v_words text;
  v_alternative integer := 1;
  v_terms yoke_private.search_term[];
begin
  foreach v_token in array yoke_private.search_tokens(p_query) loop
    v_words := btrim(yoke_private.search_split(v_token));
    if v_token ~* '^or$' then
      v_alternative := v_alternative + 1;
    elsif v_words <> '' then
      v_terms := v_terms || (
        v_alternative, v_token ~ '^-[^-]',
        case when v_token like '%"%' then array[v_words] else yoke_private.search_forms(v_words) end
      )::yoke_private.search_term;
    end if;
  end loop;
  return v_terms;
end $$;
--! EndIncluded search/search_terms.sql
--! Included search/irregular_forms.sql
-- The forms of an English word that no ending explains, such as "buy" and "bought". The first is the plain one.
create or replace function yoke_private.irregular_forms(p_words text[]) returns text[]
language plpgsql immutable as $$
declare
  v_families constant text := ',become became,begin began begun,bite bitten,blow blew blown,break broke broken,'
    'bring brought,build built,burn burnt,buy bought,catch caught,child children,choose chose chosen,come came,'
    'deal dealt,dig dug,draw drew drawn,dream dreamt,drink drank drunk,drive drove driven,eat ate eaten,'
    'fall fell fallen,feed fed,feel felt,fight fought,find found,fly flew flown,foot feet,forget forgot forgotten,'
    'forgive forgave forgiven,freeze froze frozen,get got gotten,give gave given,go goes went gone,grow grew grown,'
    'hang hung,hear heard,hide hid hidden,hold held,keep kept,knife knives,know knew known,lead led,learn learnt,'
    'leave left,lend lent,lose lost,make made,man men,mean meant,meet met,mouse mice,pay paid,person people,'
    'ride rode ridden,ring rang rung,rise risen,run ran,say said,see saw seen,seek sought,sell sold,send sent,'
    'shake shook shaken,shelf shelves,shoot shot,show shown,sing sang sung,sink sank sunk,sit sat,sleep slept,'
    'speak spoke spoken,spend spent,stand stood,steal stole stolen,stick stuck,strike struck,swim swam swum,'
    'take took taken,teach taught,tear tore torn,tell told,think thought,throw threw thrown,tooth teeth,'
    'understand understood,wake woke woken,wear wore worn,wife wives,win won,withdraw withdrew withdrawn,'
    'woman women,write wrote written,';
  v_word text;
  v_at integer;
begin
  foreach v_word in array p_words loop
    v_at := strpos(replace(v_families, ',', ' '), ' ' || v_word || ' ');
    if v_at > 0 then
      return string_to_array(
        split_part(left(v_families, v_at), ',', -1) || split_part(substr(v_families, v_at + 1), ',', 1), ' '
      );
    end if;
  end loop;
  return '{}';
end $$;
--! EndIncluded search/irregular_forms.sql
--! Included search/question_words.sql
-- The words of a question that are worth looking for, in its order, each once and with the forms that count as it.
-- English stop words are left out, unless there are no others. Of more than 32 words, the longest are kept.
create or replace function yoke_private.question_words(p_question text)
returns table (place integer, word text, forms text[], query tsquery)
language plpgsql stable rows 6 as $$
begin
  return query
  with said as (
    select w.word, w.place::integer, ts_lexize('pg_catalog.english_stem', w.word) as stem
    from string_to_table(btrim(yoke_private.search_split(p_question)), ' ') with ordinality w (word, place)
    where w.word <> E'\u00b7' and octet_length(w.word) between 1 and 2046
  ), kept as (
    select min(s.place) as place, (array_agg(s.word order by s.place))[1] as word, min(s.stem) as stem
    from said s where s.stem <> '{}' or not exists (select from said o where o.stem <> '{}')
    group by coalesce(s.stem[1], s.word) order by max(length(s.word)) desc, 1 limit 32
  )
  select k.place, k.word, f.forms, f.query
  from kept k, yoke_private.irregular_forms(k.word || k.stem) irregular, lateral (
    select array_agg(form), string_agg(quote_literal(form), ' | ')::tsquery from (
      select unnest(yoke_private.search_forms(k.word) || irregular)
      union
      select unnest(yoke_private.search_forms(irregular[1])) where irregular[1] <> k.word
    ) u (form)
  ) f (forms, query)
  order by k.place;
end $$;
--! EndIncluded search/question_words.sql
--! Included search/search_matches.sql
-- Whether a message matches a query, judged from its text.
create or replace function yoke_private.search_matches(p_body jsonb, p_terms yoke_private.search_term[]) returns boolean
language plpgsql immutable as $$
declare
  v_text text := ' ' || yoke_private.search_split(yoke_private.search_text(p_body)) || ' ';
begin
  return exists (
    select from unnest(p_terms) t group by t.alternative
    having bool_and(t.negated <> exists (select from unnest(t.forms) form where strpos(v_text, ' ' || form || ' ') > 0))
  );
end $$;
--! EndIncluded search/search_matches.sql
--! Included search/search_read.sql
-- Judges a message by its text, and adds the time that took to what the search has spent on reading.
create or replace function yoke_private.search_read(
  p_body jsonb, p_terms yoke_private.search_term[], inout p_spent interval, out p_is_match boolean
)
language plpgsql stable as $$
declare
  v_began timestamptz := yoke_private.stopwatch();
begin
  -- A short page would look like the last one, so a search that cannot finish is refused.
  if p_spent > interval '2 seconds' then
    raise exception 'the search has read text for 2 seconds, which is the limit: add a rarer word, or narrow it'
      using errcode = 'YK413';
  end if;
  p_is_match := yoke_private.search_matches(p_body, p_terms);
  p_spent := p_spent + (yoke_private.stopwatch() - v_began);
end $$;
--! EndIncluded search/search_read.sql
--! Included search/check_search.sql
-- Refuses a search that this viewer may not make. Returns the conversation, if one is named.
create or replace function yoke_private.check_search(
  p_tenant_id text, p_viewer_id uuid, p_conversation_id uuid, p_branch_id uuid
) returns yoke.conversations
language plpgsql stable as $$
begin
  if p_conversation_id is null then
    perform yoke_private.check_self(yoke_private.check_name('tenant_id', p_tenant_id), p_viewer_id);
    if p_branch_id is not null then
      raise exception 'branch_id needs a conversation_id' using errcode = 'YK400';
    end if;
    return null;
  end if;
  perform yoke_private.check_viewer(p_tenant_id, p_conversation_id, p_viewer_id);
  if p_branch_id is not null then
    perform yoke_private.check_branch(p_conversation_id, p_branch_id);
  end if;
  return yoke_private.find_conversation(p_tenant_id, p_conversation_id);
end $$;
--! EndIncluded search/check_search.sql
--! Included search/search_index.sql
-- The forum messages that have a query's words, in these conversations or else in the tenant.
create or replace function yoke_private.search_index(p_tenant_id text, p_conversation_ids uuid[], p_query tsquery)
returns table (id uuid, conversation_id uuid, branch_id uuid, seq integer)
language plpgsql stable
-- A bitmap that outgrows work_mem forgets rows, and every message on their pages is parsed again.
set enable_bitmapscan = on set enable_seqscan = off set enable_indexscan = off set work_mem = '32MB' as $$
declare
  v_keys bigint[] := case when p_conversation_ids is null then array[hashtextextended(p_tenant_id, 0)]
    else array(select yoke_private.search_key(c, b) from unnest(p_conversation_ids) c, unnest('{0,-1}'::int[]) b) end;
begin
  return query select m.id, m.conversation_id, m.branch_id, m.seq from yoke.messages m
    where not m.in_monologue and yoke_private.search_vector(yoke_private.search_text(m.body)) @@ p_query
      and yoke_private.search_keys(m.tenant_id, m.conversation_id, m.seq) && v_keys
      and m.tenant_id || '' = p_tenant_id;
end $$;
--! EndIncluded search/search_index.sql
--! Included search/search_candidates.sql
-- The messages that a viewer's search has to consider: those of one timeline, or else of all the viewer's forums.
create or replace function yoke_private.search_candidates(
  p_tenant_id text, p_viewer_id uuid, p_query tsquery, p_conversation yoke.conversations, p_branch_id uuid
) returns table (id uuid, conversation_id uuid)
language plpgsql stable as $$
declare
  v_ids uuid[];
begin
  if p_conversation.join_id is not null then
    return query select m.id, m.conversation_id from yoke.messages m where m.conversation_id = p_conversation.id;
  elsif p_conversation.id is not null then
    return query select m.id, m.conversation_id
      from yoke_private.search_index(p_tenant_id, array[p_conversation.id], p_query) m,
        yoke_private.lineage(p_branch_id) l
      where m.conversation_id = p_conversation.id and m.branch_id is not distinct from l.branch_id
        and m.seq <= l.through_seq;
  else
    -- Past this many conversations, it is cheaper to take the tenant's matches and drop those of others.
    v_ids := array(
      select p.conversation_id from yoke.participants p
      where p.actor_id = p_viewer_id and p.tenant_id = p_tenant_id and p.left_at is null limit 1001
    );
    return query select m.id, m.conversation_id
      from yoke_private.search_index(p_tenant_id, case when cardinality(v_ids) <= 1000 then v_ids end, p_query) m;
  end if;
end $$;
--! EndIncluded search/search_candidates.sql
--! Included search/conversation_search.sql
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
--! EndIncluded search/conversation_search.sql
--! Included staff/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.staff',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
--! EndIncluded staff/table_rules.sql
--! Included staff/conversation_add_staff.sql
create or replace function yoke.conversation_add_staff(tenant_id text, conversation_id uuid, actor_id uuid)
returns setof yoke.participants rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_conversation yoke.conversations := yoke_private.lock_for_change(tenant_id, conversation_id);
  v_was_active boolean := yoke_private.is_active(tenant_id, conversation_id, actor_id);
  v_stint yoke.participants;
begin
  if v_conversation.join_id is not null then
    raise exception 'conversation % is a monologue: add staff to its forum', conversation_id using errcode = 'YK400';
  elsif exists (select from yoke.actors a where a.id = actor_id and a.tenant_id = tenant_id and a.is_agent) then
    raise exception 'actor % is an agent, and only a person can be staff', actor_id using errcode = 'YK400';
  end if;

  select * into v_stint
  from yoke.conversation_add_participant(tenant_id, conversation_id, actor_id, '{"staff": true}');
  if not v_was_active then
    insert into yoke_private.staff (participant_id, tenant_id) values (v_stint.id, tenant_id);
  elsif not exists (select from yoke_private.staff s where s.participant_id = v_stint.id) then
    raise exception 'actor % is in conversation % already, and not as staff: end that stint first',
      actor_id, conversation_id using errcode = 'YK409';
  end if;
  return next v_stint;
end $$;

comment on function yoke.conversation_add_staff is
  'Starts a stint for one of the tenant''s own people, or returns the active one. '
  'Their posts are context for an agent, unless they mention it.';
call yoke_private.allow('app', 'yoke.conversation_add_staff');
call yoke_private.pin_plans('yoke.conversation_add_staff');
--! EndIncluded staff/conversation_add_staff.sql
--! Included staff/forum_people.sql
-- A forum's people: each actor, other than an agent, who has ever had a stint there that was not as staff.
-- `is_present` says whether such a stint is active now.
create or replace function yoke_private.forum_people(p_forum_id uuid) returns table (actor_id uuid, is_present boolean)
language sql stable as $$
  select p.actor_id, bool_or(p.left_at is null) from yoke.participants p
  where p.conversation_id = p_forum_id
    and not (select a.is_agent from yoke.actors a where a.id = p.actor_id)
    and (select s.participant_id from yoke_private.staff s where s.participant_id = p.id) is null
  group by p.actor_id
$$;
--! EndIncluded staff/forum_people.sql
--! Included relay/file_entry.sql
-- What a worker's file says of an agent. Its `defaults` are under the empty name.
create or replace function yoke_private.file_entry(p_definitions jsonb, p_name text) returns jsonb
language sql immutable
return coalesce(p_definitions -> p_name, p_definitions -> '');
--! EndIncluded relay/file_entry.sql
--! Included relay/stored_setting.sql
-- A field of an agent's stored config, unless the file locks it. SQL reads a stored config only through this.
create or replace function yoke_private.stored_setting(p_agent yoke.actor_instances, p_definitions jsonb, p_key text)
returns text
language sql immutable
return case
  when (yoke_private.file_entry(p_definitions, p_agent.name) -> 'locked' ? p_key) is not true
  then p_agent.config ->> p_key
end;
--! EndIncluded relay/stored_setting.sql
--! Included relay/agent_setting.sql
-- A field of an agent's definition: the stored config overlays the worker's file.
create or replace function yoke_private.agent_setting(p_agent yoke.actor_instances, p_definitions jsonb, p_key text)
returns text
language sql immutable
return coalesce(
  yoke_private.stored_setting(p_agent, p_definitions, p_key),
  yoke_private.file_entry(p_definitions, p_agent.name) ->> p_key
);
--! EndIncluded relay/agent_setting.sql
--! Included relay/is_defined.sql
-- Whether a worker's file has the agent, or the file's defaults or the stored config are enough alone.
create or replace function yoke_private.is_defined(p_agent yoke.actor_instances, p_definitions jsonb) returns boolean
language sql immutable
return p_definitions ? p_agent.name or coalesce(p_definitions #> '{"", hasModel}' = 'true', false)
  or yoke_private.stored_setting(p_agent, p_definitions, 'model') is not null;
--! EndIncluded relay/is_defined.sql
--! Included relay/own_turn.sql
-- What to add to the trace of input for an agent. With `ownTurn`, only a turn whose requester is its asker takes it.
create or replace function yoke_private.own_turn(p_agent yoke.actor_instances, p_definitions jsonb) returns jsonb
language sql stable
return case yoke_private.agent_setting(p_agent, p_definitions, 'turnPer')
  when 'author' then '{"ownTurn": true}'::jsonb else '{}'
end;
--! EndIncluded relay/own_turn.sql
--! Included relay/direct_input_trace.sql
-- What to add to the trace of input that ingestion does not bring: a timer's firing, or a post made to a monologue.
-- If no worker on record knows the agent, the one that takes the turn decides again.
create or replace function yoke_private.direct_input_trace(p_actor_id uuid) returns jsonb
language plpgsql stable as $$
begin
  return (
    select yoke_private.own_turn(i, settings)
      || case when yoke_private.is_defined(i, settings) then '{}'::jsonb else '{"gateGuessed": true}' end
    from yoke.actor_instances i, yoke_private.tenant_settings(i.tenant_id) settings where i.actor_id = p_actor_id
  );
end $$;
--! EndIncluded relay/direct_input_trace.sql
--! Included relay/forward.sql
-- Copies agents' text and their tools' files to their forums, then announces the turns that have ended.
create or replace function yoke_private.forward(p_rows yoke_private.outbox[], p_definitions jsonb) returns void
language plpgsql as $$
declare
  v_copies yoke.messages[];
  v_copy yoke.messages;
  v_child_turn_ids uuid[];
begin
  v_copies := yoke_private.append(array(
    select yoke_private.new_message(
      j.tenant_id, j.forum_id, p_in_monologue => false, p_source_id => m.id, p_turn_id => m.turn_id,
      p_body => jsonb_build_object('parts', portable.parts, 'meta', case
        when m.trace ? 'citations' then jsonb_build_object('sourceMessageId', m.id) || yoke_private.cited_meta(m)
        else jsonb_build_object('sourceMessageId', m.id)
      end),
      p_author => j.forum_participant_id, p_branch_id => j.branch_id,
      p_relations => (select r.relations from yoke_private.reply_relation(m) r)
    )
    -- 1. Each row's message and join.
    from unnest(p_rows) with ordinality o, yoke_private.message_by_id(o.message_id) m,
      yoke_private.join_by_id(o.join_id) j,
      -- 2. Its text as its review left it, or a result's files. `offset 0` has that worked out once, not twice.
      lateral (
        select coalesce(yoke_private.cleared_parts(m.body, m.trace), yoke_private.forum_files(m)) as parts offset 0
      ) portable
    where portable.parts is not null
      -- 3. Under `final`, text that comes with a call stays behind. A step says which setting it was taken under.
      and (not m.body @? '$.parts[*] ? (@.type == "tool_call")' or 'final' is distinct from coalesce(
        m.trace ->> 'forward',
        (
          select yoke_private.agent_setting(i, p_definitions || yoke_private.recorded_settings(), 'forward')
          from yoke.actor_instances i where i.actor_id = j.actor_id
        )
      ))
    order by o.ordinality
  ));
  foreach v_copy in array v_copies loop
    continue when not v_copy.body -> 'meta' ? 'citations';
    perform yoke_private.citations_store(v_copy);
  end loop;

  -- 4. A row without a message stands for the end of a turn, which so comes after that turn's text.
  with ended as (
    select o.ordinality, o.turn_id, o.turn_status, j.tenant_id, j.forum_id, j.actor_id, j.root_id
    from unnest(p_rows) with ordinality o, yoke_private.join_by_id(o.join_id) j where o.message_id is null
  ), announced as (
    insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
    select yoke_private.new_id(), e.tenant_id, e.forum_id, 'agent.turn.' || replace(e.turn_status, 'done', 'completed'),
      jsonb_build_object('turnId', e.turn_id, 'actorId', e.actor_id), yoke_private.clock()
    from ended e order by e.ordinality
  )
  select array_agg(e.turn_id) into v_child_turn_ids from ended e where e.root_id is not null;

  -- 5. The end of a sub-agent's turn is the result of the call that asked it.
  if v_child_turn_ids is not null then
    perform yoke_private.delegation_settle(d.call_id)
    from yoke_private.delegations d where d.child_turn_id = any (v_child_turn_ids);
  end if;
end $$;
--! EndIncluded relay/forward.sql
--! Included relay/ingest.sql
-- Copies forum messages into monologues. Only text and media cross, and meta is rebuilt, so nothing can be forged.
-- The recorded settings win over the worker's own, which count only while it is not on record itself.
create or replace function yoke_private.ingest(p_rows yoke_private.outbox[], p_definitions jsonb) returns void
language plpgsql as $$
begin
  p_definitions := p_definitions || yoke_private.recorded_settings();
  perform yoke_private.append(array(
    select yoke_private.new_message(
      j.tenant_id, j.monologue_id, p_in_monologue => true, p_source_id => m.id,
      p_body => jsonb_build_object('parts', coalesce(cut.parts, portable.parts), 'meta', jsonb_strip_nulls(
        jsonb_build_object(
          'sourceConversationId', j.forum_id, 'sourceMessageId', m.id, 'sourceActorId', (who.author).id,
          'followUp', m.body #> '{meta,followUp}'
        )
      )),
      -- What was posted in the agent's name is copied as its own. Having a source, it is not forwarded again.
      p_author => case when (who.author).id = j.actor_id then j.monologue_participant_id end,
      p_gate => decided.gate,
      p_trace => jsonb_strip_nulls(yoke_private.speaker(who.author) || jsonb_build_object(
        'sentAt', m.created_at,
        'staff', who.is_staff,
        'sourceType', nullif(m.type, 'message'),
        'targetMessageId', (select target.id from yoke_private.target_of(m.id) target),
        'wholeIn', case when cut.parts is not null then m.id end,
        'gateGuessed', nullif(o.gate is null and not yoke_private.is_defined(who.agent, p_definitions), false)
      ) || coalesce(o.trace, '{}')
        || case decided.gate when 'answer' then yoke_private.own_turn(who.agent, p_definitions) else '{}' end)
    )
    -- 1. Each row's join and message.
    from unnest(p_rows) with ordinality o, yoke_private.join_by_id(o.join_id) j,
      yoke_private.message_by_id(o.message_id) m,
      -- 2. The parts that may cross. `offset 0` has a value worked out once, however often it is used above.
      lateral (select yoke_private.portable_parts(m.body, true) as parts offset 0) portable,
      lateral (select case when o.gate = 'history' then yoke_private.abridge(portable.parts) end as parts) cut,
      -- 3. Who wrote the message, and who reads it. Anyone's metadata may say `staff`, but it spares most a lookup.
      lateral (
        select (select p from yoke.participants p where p.id = m.author_participant_id) as stint offset 0
      ) writer,
      lateral (
        select
          (select a from yoke.actors a where a.id = (writer.stint).actor_id) as author,
          case when (writer.stint).metadata ? 'staff' then
            (select true from yoke_private.staff s where s.participant_id = m.author_participant_id)
          end as is_staff,
          (select i from yoke.actor_instances i where i.actor_id = j.actor_id) as agent,
          (select p.metadata from yoke.participants p where p.id = j.forum_participant_id) as stint
        offset 0
      ) who,
      -- 4. Whether it calls for an answer. Every agent treats staff as if it had `respond: "mention"`.
      lateral (
        select coalesce(o.gate, yoke_private.gate(
          m, (who.author).is_agent, who.agent, case when who.is_staff then '{"respond": "mention"}' else who.stint end,
          p_definitions
        )) as gate
        offset 0
      ) decided
    where portable.parts is not null
    order by o.ordinality
  ));
end $$;
--! EndIncluded relay/ingest.sql
--! Included relay/mentions.sql
-- Whether the text or a caption holds @name as a whole word, in any spelling that search takes for the same.
create or replace function yoke_private.mentions(p_body jsonb, p_name text) returns boolean
language plpgsql immutable as $$
declare
  -- A word ends at a sign, or at any syllable of a script without spaces. A dot or a dash may join two words.
  v_edge constant text := '[\u0002-,/:-?[-^`{-\u007f' || yoke_private.search_signs() || ']|'
    || yoke_private.search_syllable();
  v_text text := yoke_private.search_text(p_body);
begin
  if v_text collate "C" !~ '[@\uff20\ufe6b]' then
    return false;
  end if;
  -- The name becomes a control character, so that one compiled pattern serves every agent.
  v_text := replace(
    replace(yoke_private.search_fold(v_text), E'\u0001', ' '), '@' || yoke_private.search_fold(p_name), E'\u0001'
  );
  return (' ' || v_text || '  ') collate "C" ~ (
    '(?:[.-]|' || v_edge || ')\u0001(?:[.-]{2}|[.-]?(?:[@\u0001]|' || v_edge || '))'
  );
end $$;
--! EndIncluded relay/mentions.sql
--! Included relay/outbox_drain.sql
-- One batch of ingestion or egress, which costs about as much as p_max_rows short messages. It is shared evenly among
-- the tenants from just after p_after_tenant to `last_tenant`. p_definitions holds the settings in the worker's own
-- file, by agent name. With p_await, the batch is for that destination alone.
-- `left_over` names a destination that still has rows: because the batch was full, because another transaction holds
-- it, or because its next row `is_large` and needs a batch of its own.
-- With p_except, the batch leaves those tenants out, and `behind` names any in it that have a long backlog.
create or replace function yoke_private.outbox_drain(
  p_stage text, p_max_rows integer, p_definitions jsonb, p_singly boolean, p_await uuid,
  p_after_tenant text default '', p_only_tenant text default null, p_except text[] default null,
  out copied integer, out left_over uuid, out is_large boolean, out last_tenant text, out behind text[]
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_tenants text[];
  v_next text[];
  v_ids bigint[];
  v_large uuid[];
begin
  -- 1. Choose the tenants, and then their rows.
  if p_await is not null then
    perform yoke_private.await_conversation(p_await);
    v_tenants := array(select c.tenant_id from yoke_private.conversation_by_id(p_await) c);
  elsif p_only_tenant is not null then
    v_tenants := array[p_only_tenant];
  else
    v_tenants := yoke_private.outbox_tenants(p_stage, p_after_tenant, p_max_rows, p_except);
  end if;
  select 0, false, coalesce(v_tenants[cardinality(v_tenants)], p_after_tenant) into copied, is_large, last_tenant;
  if v_tenants = '{}' then
    return;
  end if;
  select * into v_ids, v_large
  from yoke_private.outbox_share(p_stage, v_tenants, p_max_rows / cardinality(v_tenants), p_await);

  -- 2. Copy them.
  if v_ids is not null and p_singly then
    perform yoke_private.outbox_copy_singly(p_stage, v_ids, p_definitions);
  elsif v_ids is not null then
    perform yoke_private.outbox_copy(p_stage, v_ids, p_definitions);
  end if;
  copied := coalesce(cardinality(v_ids), 0);

  -- 3. Name what is left. Chance gives every tenant its turn, and a contended destination its turn among large rows.
  if v_large is not null and random() < 0.9 then
    select l.id, true into left_over, is_large from unnest(v_large) l (id) order by random() limit 1;
  else
    v_next := case
      when p_only_tenant is null then yoke_private.outbox_tenants(p_stage, last_tenant, 20, p_except) else v_tenants
    end;
    select o.destination_id into left_over from unnest(v_next) tenant (id), lateral (
      select * from yoke_private.outbox_ready(p_stage) o where o.tenant_id = tenant.id
      order by o.id limit 20 / cardinality(v_next) + 1
    ) o order by random() limit 1;
  end if;
  if p_except is not null and copied > 0 and left_over is not null then
    behind := yoke_private.outbox_behind(p_stage, v_tenants);
  end if;
end $$;

call yoke_private.pin_plans('yoke_private.outbox_drain');
--! EndIncluded relay/outbox_drain.sql
--! Included relay/outbox_behind.sql
-- Those of the tenants that have a backlog of many batches. A large row goes by itself, so it counts for little.
create or replace function yoke_private.outbox_behind(p_stage text, p_tenants text[]) returns text[]
language plpgsql stable as $$
begin
  return array(
    select tenant.id from unnest(p_tenants) tenant (id) where 1000 <= (
      select sum(least(o.cost, 100)) from (
        select r.cost from yoke_private.outbox_ready(p_stage) r where r.tenant_id = tenant.id order by r.id limit 1000
      ) o
    )
  );
end $$;
--! EndIncluded relay/outbox_behind.sql
--! Included relay/outbox_tenants.sql
-- The tenants with rows that are ready, going round from just after p_after, less p_except.
create or replace function yoke_private.outbox_tenants(p_stage text, p_after text, p_max integer, p_except text[])
returns text[]
language plpgsql stable as $$
declare
  v_tenants text[] := '{}';
  v_first text;
  v_next text := p_after;
  v_wrapped boolean := p_after = '';
begin
  while cardinality(v_tenants) < p_max loop
    select o.tenant_id into v_next from yoke_private.outbox_ready(p_stage) o
    where o.tenant_id > v_next order by o.tenant_id, o.id limit 1;
    if found then
      exit when v_next = v_first;
      v_first := coalesce(v_first, v_next);
      continue when v_next = any (p_except);
      v_tenants := v_tenants || v_next;
    else
      exit when v_wrapped;
      v_wrapped := true;
      v_next := '';
    end if;
  end loop;
  return v_tenants;
end $$;
--! EndIncluded relay/outbox_tenants.sql
--! Included relay/outbox_withhold.sql
-- Drops the text that a join, or one turn of it, has yet to forward, and records why, also on the copies that a
-- compaction has made. The forum is locked.
create or replace function yoke_private.outbox_withhold(p_join_id uuid, p_turn_id uuid, p_reason text) returns void
language plpgsql as $$
declare
  v_tenant_id text := (select j.tenant_id from yoke_private.joins j where j.id = p_join_id);
  v_message_ids uuid[];
begin
  with dropped as (
    delete from yoke_private.outbox o
    where o.stage collate "C" = 'egress' and o.tenant_id || '' = v_tenant_id -- as in outbox_of
      and o.join_id = p_join_id and o.message_id is not null
      and (p_turn_id is null or o.turn_id = p_turn_id)
    returning o.message_id
  )
  select array_agg(copy) into v_message_ids from dropped d, unnest(yoke_private.message_copies(d.message_id)) copy;
  perform yoke_private.messages_mark(v_message_ids, jsonb_build_object('withheld', p_reason));
end $$;
--! EndIncluded relay/outbox_withhold.sql
--! Included relay/set_aside_discard.sql
create or replace function yoke.set_aside_discard(tenant_id text, id bigint) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_row yoke_private.outbox := yoke_private.lock_set_aside(tenant_id, id);
begin
  delete from yoke_private.outbox o where o.stage = v_row.stage and o.id = v_row.id;
  perform yoke_private.emit(
    j.tenant_id, j.forum_id, 'conversation.copy.discarded',
    jsonb_build_object('stage', v_row.stage, 'messageId', v_row.message_id, 'actorId', j.actor_id)
  ) from yoke_private.joins j where j.id = v_row.join_id;
  perform yoke_private.delegation_settle(d.call_id)
  from yoke_private.delegations d where d.child_turn_id = v_row.turn_id and v_row.message_id is null;
  perform yoke_private.wake(v_row.stage);
end $$;

comment on function yoke.set_aside_discard is
  'Gives up a row of yoke.set_aside, so that the rows behind it move on. '
  'The message stays where it is, and the stream records the loss.';
call yoke_private.allow('app', 'yoke.set_aside_discard');
call yoke_private.pin_plans('yoke.set_aside_discard');
--! EndIncluded relay/set_aside_discard.sql
--! Included relay/set_aside_retry.sql
create or replace function yoke.set_aside_retry(tenant_id text, id bigint) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_row yoke_private.outbox := yoke_private.lock_set_aside(tenant_id, id);
begin
  update yoke_private.outbox o set retry_at = yoke_private.now() where o.stage = v_row.stage and o.id = v_row.id;
  perform yoke_private.wake(v_row.stage);
end $$;

comment on function yoke.set_aside_retry is 'Tries a row of yoke.set_aside again now, instead of at its retry_at.';
call yoke_private.allow('app', 'yoke.set_aside_retry');
call yoke_private.pin_plans('yoke.set_aside_retry');
--! EndIncluded relay/set_aside_retry.sql
--! Included explain/explain_gate.sql
-- What a monologue made of an input.
create or replace function yoke_private.explain_gate(p_input yoke.messages) returns text
language sql stable
return case p_input.gate
  when 'answer' then case
    when p_input.trace ? 'handedOver' then 'It was still open when this agent took over, so it calls for an answer.'
    when p_input.trace ->> 'note' = 'timer' then 'A timer fired, which calls for an answer.'
    when p_input.trace ->> 'note' = 'task' then 'It is a task from another agent, which calls for an answer.'
    else 'It calls for an answer.'
  end
  when 'not_mentioned' then case
    when p_input.trace ? 'staff' then 'It is only context, because staff wrote it and it does not mention the agent.'
    else 'It is only context, because it does not mention the agent.'
  end
  when 'chain_limit'
    then 'It is only context, because agents have answered each other maxChainTurns times without a person.'
  when 'context' then 'It is only context, because a message of this type starts no turn.'
  when 'guidance' then 'It is a supervisor''s guidance, which starts no turn.'
  when 'history' then 'It is only context, because it was posted before the agent joined.'
  when 'paused' then 'It is only context, because the agent was paused.'
  when 'left' then 'The agent left before it could answer.'
  when 'erased' then 'It was erased before a turn took it.'
end;
--! EndIncluded explain/explain_gate.sql
--! Included explain/explain_outbox.sql
-- Why a copy that is still to be made has not been made. No row if none is queued.
create or replace function yoke_private.explain_outbox(p_stage text, p_join_id uuid, p_message_id uuid)
returns setof yoke_private.finding
language sql stable as $$
  select o.created_at, case when blocker.id is null then 'queued' else 'set_aside' end,
    case
      when blocker.id = o.id then format('Its %s failed, and is row %s of yoke.set_aside: %s', p_stage, o.id, o.error)
      when blocker.id is not null then format('Its %s waits behind row %s of yoke.set_aside.', p_stage, blocker.id)
      else format('It is waiting for %s.', p_stage)
        || case when exists (select from yoke_private.workers) then '' else ' No worker is running.' end
    end,
    o.turn_id, p_message_id
  from yoke_private.outbox_of(p_stage, (select j.tenant_id from yoke_private.joins j where j.id = p_join_id)) o
  left join lateral (
    select h.id from yoke_private.outbox h
    where h.retry_at is not null and h.stage || '' = p_stage and h.join_id = p_join_id order by h.id + 0 limit 1
  ) blocker on true
  where o.join_id = p_join_id and o.message_id = p_message_id
$$;
--! EndIncluded explain/explain_outbox.sql
--! Included explain/explain_copy.sql
-- What became of what egress was to copy from a message: its text, or with p_is_files a tool's files.
create or replace function yoke_private.explain_copy(
  p_message yoke.messages, p_join yoke_private.joins, p_is_files boolean
) returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_copy yoke.messages;
begin
  select * into v_copy from yoke.messages m
  where m.source_message_id = p_message.id and m.conversation_id = p_join.forum_id;
  if found then
    return next (v_copy.created_at, case when p_is_files then 'files' else 'reply' end, format(
      '%s in the forum at seq %s%s.', case when p_is_files then 'A tool''s files are' else 'The text is' end,
      v_copy.seq, case
        when v_copy.erased_at is null then ''
        when p_is_files then ', and have been erased'
        else ', and has been erased'
      end
    ), v_copy.turn_id, v_copy.id)::yoke_private.finding;
    return query select * from yoke_private.explain_deliveries(v_copy);
    return;
  end if;
  return query select * from yoke_private.explain_outbox('egress', p_join.id, p_message.id);
  -- explain_review tells of a step that was stopped, or whose text was replaced by none.
  if found or (not p_is_files and yoke_private.cleared_parts(p_message.body, p_message.trace - 'forward') is null) then
    return;
  end if;
  return next (p_message.created_at, 'withheld', format(
    '%s kept from the forum, because %s.', case when p_is_files then 'A tool''s files were' else 'The text was' end,
    case
      when p_message.trace ->> 'withheld' = 'paused' then 'the agent was paused'
      when p_message.trace ->> 'withheld' = 'left' then 'the agent left'
      when p_message.trace ? 'withheld' then 'the turn was cancelled'
      when p_message.trace ->> 'forward' = 'none' then 'forward is "none"'
      when p_is_files and p_message.erased_at is not null then 'its result was erased'
      when p_is_files then 'their copy was given up with set_aside_discard'
      when p_message.body @? '$.parts[*] ? (@.type == "tool_call")'
        then 'it came with a tool call, and forward is "final"'
      when p_message.turn_id is null then 'it was guidance, or the agent was not active'
      else 'its copy was given up with set_aside_discard'
    end
  ), p_message.turn_id, p_message.id)::yoke_private.finding;
end $$;
--! EndIncluded explain/explain_copy.sql
--! Included explain/explain_turn.sql
-- A turn from start to end, through every monologue that it has written to.
create or replace function yoke_private.explain_turn(p_turn_id uuid, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_turn yoke.turns := yoke_private.find_turn(p_join.tenant_id, p_turn_id);
  v_message yoke.messages;
  v_steps integer := 0;
  v_spoke boolean := false;
  v_has_handoff boolean;
begin
  for v_message in
    select m.* from yoke.conversations c join yoke.messages m on m.conversation_id = c.id
    where c.join_id = p_join.id and c.last_message_at >= v_turn.created_at
      and c.created_at <= coalesce(v_turn.finished_at, 'infinity')
      and m.source_message_id is null and (
        (m.turn_id = p_turn_id and m.gate is null and (m.author_participant_id is not null or m.trace ? 'forumFiles'))
        or (m.trace ->> 'note' = 'summary'
          and m.created_at between v_turn.started_at and coalesce(v_turn.finished_at, 'infinity'))
      )
    order by c.generation, m.seq
  loop
    if v_message.trace ->> 'note' = 'summary' then
      return next (
        v_message.created_at, 'compaction', 'The history was summarised.', p_turn_id, v_message.id
      )::yoke_private.finding;
      continue;
    elsif v_message.trace ? 'forumFiles' then
      return query select * from yoke_private.explain_copy(v_message, p_join, p_is_files => true);
      continue;
    elsif v_message.trace ->> 'note' = 'failure' then
      return next (
        v_message.created_at, 'notice', 'The failure notice was written.', p_turn_id, v_message.id
      )::yoke_private.finding;
    else
      v_steps := v_steps + 1;
      return next (v_message.created_at, 'step', format(
        case when v_message.trace ? 'byHook' then 'Step %s is the reply of a prepare hook.'
          else 'Step %s used %s input and %s output tokens.'
        end,
        v_steps, coalesce(v_message.trace ->> 'inputTokens', '0'), coalesce(v_message.trace ->> 'outputTokens', '0')
      ), p_turn_id, v_message.id)::yoke_private.finding;
    end if;
    v_spoke := v_spoke or v_message.erased_at is not null
      or yoke_private.portable_parts(v_message.body, false) is not null;
    return query select * from yoke_private.explain_memories(v_message);
    return query select * from yoke_private.explain_review(v_message.id);
    return query select * from yoke_private.explain_copy(v_message, p_join, p_is_files => false);
    return query select * from yoke_private.explain_citations(v_message, p_join);
    return query select * from yoke_private.explain_calls(v_message.id);
    return query select * from yoke_private.explain_delegations(v_message.id);
  end loop;
  return query select * from yoke_private.explain_handoff(p_turn_id, p_join);
  v_has_handoff := found;

  return next (coalesce(v_turn.finished_at, yoke_private.clock()), 'turn_' || v_turn.status, concat_ws(' ',
    case v_turn.status
      when 'queued' then case
        when exists (select from yoke_private.gate_waits w where w.turn_id = p_turn_id)
          then 'The turn is waiting for its model.'
        when exists (select from yoke_private.live_turn_by_id(p_turn_id) t where t.failures + t.outages + t.crashes > 0)
          and v_turn.error is not null then 'The step will be tried again.'
        else 'The turn is waiting for a worker.'
      end
      when 'running' then 'The turn is running.'
      when 'waiting' then case
        when exists (
          select from yoke_private.tool_calls c where c.turn_id = p_turn_id and c.kind = 'agent' and c.status <> 'done'
        ) then 'The turn is waiting for a sub-agent.'
        when (select r.due_at from yoke_private.reviews r where r.turn_id = p_turn_id and r.step = v_turn.steps)
          is not null then 'The turn is waiting for reply_release or reply_discard.'
        when v_has_handoff then 'The turn is waiting to hand the conversation over.'
        else 'The turn is waiting for an approval or an external tool.'
      end
      when 'done' then case
        when v_turn.output is not null then 'The turn is done, and its output is in yoke.turns.'
        when v_spoke or v_has_handoff then 'The turn is done.'
        else 'The turn is done, and the model chose to say nothing.'
      end
      when 'failed' then 'The turn failed.'
      when 'cancelled' then 'The turn was cancelled.'
    end,
    format('Steps: %s. Tokens: %s input, %s output.', v_turn.steps, v_turn.input_tokens, v_turn.output_tokens),
    'Error: ' || v_turn.error
  ), p_turn_id, null)::yoke_private.finding;
end $$;
--! EndIncluded explain/explain_turn.sql
--! Included explain/explain_join.sql
-- What one agent made of a message.
create or replace function yoke_private.explain_join(p_message yoke.messages, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
declare
  v_copies yoke.messages[];
  v_input yoke.messages;
begin
  -- Each compaction may carry the input on, and the last copy is the one that a turn takes.
  with recursive copies (message, depth) as (
    select p_message, 0
    union all
    select m, c.depth + 1 from copies c join yoke.messages m on m.source_message_id = (c.message).id
    where (select o.join_id from yoke.conversations o where o.id = m.conversation_id) = p_join.id
  )
  select array_agg(c.message order by c.depth) into v_copies from copies c where (c.message).in_monologue;
  v_input := v_copies[cardinality(v_copies)];

  if p_message.author_participant_id = p_join.forum_participant_id
    or (p_message.in_monologue and p_message.gate is null) then
    v_input := p_message;
    return next (
      p_message.created_at, 'own', 'It is the agent''s own work.', p_message.turn_id, p_message.id
    )::yoke_private.finding;
  elsif v_input.id is null then
    return query select * from yoke_private.explain_absence(p_message, p_join);
  else
    return next (
      v_copies[1].created_at, v_input.gate, yoke_private.explain_gate(v_input), v_input.turn_id, v_copies[1].id
    )::yoke_private.finding;
  end if;

  if v_input.turn_id is not null then
    return query select * from yoke_private.explain_turn(v_input.turn_id, p_join);
  elsif v_input.gate = 'answer' then
    return query
      select v_copies[1].created_at, 'held', format(case
        when v_input.trace ->> 'heldBy' = t.id::text
          then 'It is a follow-up, held until the turn before it ends. That turn is %s.'
        when v_input.trace ? 'ownTurn'
          and yoke_private.asker(v_input.body, v_input.trace) is distinct from t.requester_actor_id
          then 'It waits for a turn of its author''s own, behind another''s. That turn is %s.'
        else 'It joins the turn under way at its next step. That turn is %s.'
      end, t.status), t.id, v_input.id
      from yoke_private.live_turns t where t.monologue_id = p_join.monologue_id;
  end if;
end $$;
--! EndIncluded explain/explain_join.sql
--! Included explain/turn_explain.sql
create or replace function yoke.turn_explain(tenant_id text, message_id uuid)
returns table (agent text, at timestamptz, event text, detail text, actor_id uuid, turn_id uuid, subject_id uuid)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_message yoke.messages := yoke_private.find_message(tenant_id, message_id);
begin
  -- A reply's deliveries are told with its turn.
  return query select null, f.at, f.event, f.detail, null::uuid, f.turn_id, f.message_id
    from yoke_private.explain_deliveries(v_message) f where v_message.turn_id is null;
  return query
    select coalesce(sub.name, i.name), f.at, f.event, f.detail, coalesce(sub.actor_id, j.actor_id), f.turn_id,
      f.message_id
    from yoke_private.joins j join yoke.actor_instances i on i.actor_id = j.actor_id,
      yoke_private.explain_join(v_message, j) with ordinality f
      -- The lines of a sub-agent's turn bear its own name.
      left join lateral (
        select s.name, s.actor_id
        from yoke_private.delegations d, yoke_private.join_by_id(d.child_join_id) c, yoke.actor_instances s
        where d.child_turn_id = f.turn_id and s.actor_id = c.actor_id limit 1
      ) sub on true
    where j.id = any (array(
      select c.join_id from yoke.conversations c where c.id = v_message.conversation_id
      union all
      select t.id from yoke_private.joins t
      where coalesce(t.branch_id, t.forum_id) = coalesce(v_message.branch_id, v_message.conversation_id)
    ))
    -- An agent that took over comes after those before it.
    order by (select h.created_at from yoke_private.handoffs h where h.to_participant_id = j.forum_participant_id)
      nulls first, i.name, j.id, f.ordinality;
  if not found then
    return query
      select null, v_message.created_at, 'no_agent', 'No agent was in the forum.', null::uuid, null::uuid, message_id;
  end if;
end $$;

comment on function yoke.turn_explain is
  'Tells why a message got its answer or got none, a line for each thing that each agent did: its gate, steps, tools, '
  'approvals, tokens, replies and deliveries.';
call yoke_private.allow('app', 'yoke.turn_explain');
call yoke_private.pin_plans('yoke.turn_explain');
--! EndIncluded explain/turn_explain.sql
--! Included bridges/bridge_lookup.sql
create or replace function yoke.bridge_lookup(
  tenant_id text, bridge text, thread text, id text default null, out conversation_id uuid, out message_id uuid
)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  conversation_id := (
    select t.conversation_id from yoke_private.bridge_threads t
    where t.external_id = thread and t.bridge = bridge and t.tenant_id = tenant_id
  );
  message_id := (
    select m.message_id from yoke_private.bridge_messages m
    where m.external_id = id and m.bridge = bridge and m.tenant_id = tenant_id
  );
end $$;

comment on function yoke.bridge_lookup is
  'The forum and the message that a chat platform''s thread and message ids stand for; null for one that is unknown.';
call yoke_private.allow('app', 'yoke.bridge_lookup');
call yoke_private.pin_plans('yoke.bridge_lookup');
--! EndIncluded bridges/bridge_lookup.sql
--! Included bridges/bridge_receive.sql
create or replace function yoke.bridge_receive(tenant_id text, bridge text, event jsonb) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  v_kind text := yoke_private.check_object('event', event) ->> 'kind';
  v_scope text := jsonb_build_array(
    yoke_private.check_name('tenant_id', tenant_id), yoke_private.check_name('bridge', bridge)
  );
  v_fields text[] := case v_kind
    when 'message' then '{id,thread,user}' when 'reaction' then '{id,user,name}'
    when 'edit' then '{id}' when 'deletion' then '{id}'
  end;
  v_waiting jsonb;
begin
  -- Checked in full now: an event that is held must not fail the one that releases it.
  if v_fields is null then
    raise exception 'event.kind must be message, edit, deletion or reaction' using errcode = 'YK400';
  end if;
  perform yoke_private.name_field('event', event, field) from unnest(v_fields) field;
  perform yoke_private.check_type('event.at', event -> 'at', 'number');
  perform yoke_private.check_type('event.direct', event -> 'direct', 'boolean') where event -> 'direct' <> 'null';
  if v_kind in ('message', 'edit') then
    perform yoke_private.normalise_body(jsonb_build_object('parts', event -> 'parts'));
  end if;

  -- There may be no row to lock yet, and an event must not be held just as the one that it waits for goes by.
  if v_kind = 'message' then
    perform pg_advisory_xact_lock(hashtextextended(v_scope || (event ->> 'thread'), 1));
  end if;
  perform pg_advisory_xact_lock(hashtextextended(v_scope || (event ->> 'id'), 2));

  if v_kind <> 'message' then
    perform yoke_private.bridge_take_change(tenant_id, bridge, event);
    return;
  end if;
  foreach v_waiting in array yoke_private.bridge_take_message(tenant_id, bridge, event) loop
    perform yoke.bridge_receive(tenant_id, bridge, v_waiting);
  end loop;
end $$;

comment on function yoke.bridge_receive is
  'Takes a chat platform''s message, edit, deletion or reaction into the forum of its thread. '
  'Events may repeat, and may come out of order.';
call yoke_private.allow('app', 'yoke.bridge_receive');
call yoke_private.pin_plans('yoke.bridge_receive');
--! EndIncluded bridges/bridge_receive.sql
--! Included bridges/bridge_take_message.sql
-- Posts a platform's message to its thread's forum, opening that if it names an agent. Returns the events that waited
-- for it.
create or replace function yoke_private.bridge_take_message(p_tenant_id text, p_bridge text, p_event jsonb)
returns jsonb[]
language plpgsql as $$
declare
  v_thread text := p_event ->> 'thread';
  v_known record := yoke.bridge_lookup(p_tenant_id, p_bridge, v_thread, p_event ->> 'id');
  v_forum_id uuid := v_known.conversation_id;
  v_waiting jsonb[];
begin
  if v_known.message_id is not null or exists (
    select from yoke_private.early_events e
    where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id
      and e.event ->> 'kind' = 'deletion'
  ) then
    perform yoke_private.blobs_release(array(
      select b.id from yoke.blobs b where b.tenant_id = p_tenant_id
        and b.id = any (array(
          select yoke_private.to_uuid(part ->> 'blobId') from jsonb_array_elements(p_event -> 'parts') part
        ))
    ));
    return '{}';
  elsif v_forum_id is null and p_event ->> 'agent' is null then
    perform yoke_private.bridge_hold(p_tenant_id, p_bridge, p_event);
    return '{}';
  elsif v_forum_id is null then
    v_forum_id := (
      yoke.conversation_create(p_tenant_id, jsonb_build_object('bridge', p_bridge, 'thread', v_thread))
    ).id;
    insert into yoke_private.bridge_threads values (p_tenant_id, p_bridge, v_thread, v_forum_id);
    perform yoke_private.bridge_take_earlier(
      p_tenant_id, p_bridge, v_forum_id, earlier || jsonb_build_object('kind', 'message', 'thread', v_thread)
    )
    from jsonb_array_elements(
      yoke_private.check_type('event.history', coalesce(p_event -> 'history', '[]'), 'array')
    ) earlier;
    perform yoke.conversation_add_participant(
      p_tenant_id, v_forum_id, (yoke.agent_create(p_tenant_id, p_event ->> 'agent')).id, '{"respond": "always"}'
    );
  end if;
  update yoke_private.bridge_threads t set is_direct = not t.is_direct
  where t.conversation_id = v_forum_id and t.is_direct <> (p_event ->> 'direct')::boolean;

  insert into yoke_private.bridge_messages (tenant_id, bridge, external_id, message_id, changed_at)
  select p_tenant_id, p_bridge, p_event ->> 'id', m.id, (p_event ->> 'at')::numeric
  from yoke.conversation_post_message(
    p_tenant_id, v_forum_id, yoke_private.bridge_speaker(p_tenant_id, p_bridge, v_forum_id, p_event),
    jsonb_build_object('parts', p_event -> 'parts')
  ) m;

  with released as (
    delete from yoke_private.early_events e
    where e.bridge = p_bridge and e.tenant_id = p_tenant_id and e.id = any (array(
      select e.id from yoke_private.early_events e where e.external_id = p_event ->> 'id'
      union all
      select e.id from yoke_private.early_events e where e.thread = v_thread and v_known.conversation_id is null
    ))
    returning e.event, (e.event ->> 'at')::numeric as at
  )
  -- What was said before the agent was called was not said to it.
  select array_agg(r.event order by r.at) into v_waiting from released r where r.at > (p_event ->> 'at')::numeric;
  return coalesce(v_waiting, '{}');
end $$;
--! EndIncluded bridges/bridge_take_message.sql
--! Included citations/tables.sql
create table yoke.citations (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  conversation_id uuid not null,
  message_id uuid not null,
  number integer not null,
  collection text not null,
  key text not null,
  title text not null,
  url text,
  headings text[] not null,
  text text not null,
  result_message_id uuid not null,
  created_at timestamptz not null default yoke_private.now(),
  primary key (id, tenant_id)
);
create index citations_in_forum on yoke.citations (conversation_id, id);
create index citations_of_message on yoke.citations (message_id);
create index citations_of_result on yoke.citations (result_message_id);
comment on table yoke.citations is
  'The passages that replies cite, as the agent read them. A later change of a document leaves them as they are.';
comment on column yoke.citations.message_id is 'The reply, in the forum.';
comment on column yoke.citations.number is 'The n of [n] in the reply. The passages of one document share it.';
comment on column yoke.citations.result_message_id is 'The result of search_documents, in the monologue.';

alter table yoke.citations enable row level security;
create policy visible on yoke.citations for select using (
  (select has_function_privilege('yoke_private.app_level()'::regprocedure, 'execute')
     and current_setting('yoke.level', true) is distinct from 'member')
  or conversation_id in (select yoke_private.member_conversations())
);
call yoke_private.allow('member', 'yoke.citations');
--! EndIncluded citations/tables.sql
--! Included citations/table_rules.sql
-- It has no foreign key, whose check would slow the deletion of every message.
call yoke_private.declare_table(
  'yoke.citations',
  p_on_erase => $$
    delete from yoke.citations c where c.message_id = any (scope.message_ids);
    delete from yoke.citations c where c.result_message_id = any (scope.message_ids);
    update yoke.messages m set trace = m.trace - 'citedText' - 'citations'
    where m.id = any (scope.message_ids) and m.trace ? 'citedText';
  $$,
  p_on_forum_delete => $$
    delete from yoke.citations c where c.conversation_id = any (scope.forum_ids);
  $$,
  p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
--! EndIncluded citations/table_rules.sql
--! Included citations/step_citations.sql
-- The passages that a step cites in the text that may leave its monologue, in the order of their first use. The trace
-- only points to them: each must be in a result of the step's own turn, and its number must have outlasted the review.
create or replace function yoke_private.step_citations(p_step yoke.messages)
returns table (number integer, passage jsonb, result_message_id uuid)
language plpgsql stable as $$
declare
  v_text text := yoke_private.cleared_parts(p_step.body, p_step.trace) #>> '{0,text}';
begin
  return query
    select cited.number, found.passage, result.id
    from rows from (jsonb_to_recordset(p_step.trace -> 'citations') as (number integer, seq integer, marker text))
        with ordinality cited,
      -- `limit 1` makes the join one lookup by key.
      lateral (
        select * from yoke.messages m where m.conversation_id = p_step.conversation_id and m.seq = cited.seq limit 1
      ) result,
      jsonb_path_query_first(
        result.body, '$.parts[0].output.passages[*] ? (@.cite == $marker)', jsonb_build_object('marker', cited.marker)
      ) found (passage)
    where result.turn_id = p_step.turn_id and found.passage is not null
      and strpos(v_text, '[' || cited.number || ']') > 0
    order by cited.ordinality;
end $$;
--! EndIncluded citations/step_citations.sql
--! Included citations/cited_meta.sql
-- What a step's copy in the forum says of the documents that it cites, so that its readers need no second query.
create or replace function yoke_private.cited_meta(p_step yoke.messages) returns jsonb
language plpgsql stable as $$
begin
  return jsonb_strip_nulls(jsonb_build_object('citations', (
    select jsonb_agg(d.document order by d.number) from (
      select distinct on (c.number) c.number,
        c.passage - '{cite, headings, text}'::text[] || jsonb_build_object('number', c.number) as document
      from yoke_private.step_citations(p_step) c
    ) d
  )));
end $$;
--! EndIncluded citations/cited_meta.sql
--! Included citations/citations_store.sql
-- Stores and announces the citations of a reply that egress has just copied to its forum.
create or replace function yoke_private.citations_store(p_reply yoke.messages) returns void
language plpgsql as $$
declare
  v_step yoke.messages := (select m from yoke_private.message_by_id(p_reply.source_message_id) m);
begin
  insert into yoke.citations (
    tenant_id, conversation_id, message_id, number, collection, key, title, url, headings, text, result_message_id
  )
  select p_reply.tenant_id, p_reply.conversation_id, p_reply.id, c.number,
    p.collection, p.key, p.title, p.url, p.headings, p.text, c.result_message_id
  from yoke_private.step_citations(v_step) with ordinality c,
    jsonb_to_record(c.passage) p (collection text, key text, title text, url text, headings text[], text text)
  order by c.number, c.ordinality;
  perform yoke_private.emit(
    p_reply.tenant_id, p_reply.conversation_id, 'agent.reply.cited',
    jsonb_build_object('messageId', p_reply.id, 'turnId', p_reply.turn_id)
  );
end $$;
--! EndIncluded citations/citations_store.sql
--! Included citations/citation_list.sql
create or replace function yoke.citation_list(
  tenant_id text, conversation_id uuid, message_id uuid default null, after_id uuid default null,
  max_rows integer default 100
) returns setof yoke.citations
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  after_id := yoke_private.page_after(after_id);
  max_rows := yoke_private.check_page(max_rows);
  if message_id is null then
    return query select * from yoke.citations c where c.conversation_id = conversation_id and c.id > after_id
      order by c.id limit max_rows;
  else
    -- `offset 0` starts from the reply's few rows, and not from all of the forum's.
    return query select * from (select * from yoke.citations c where c.message_id = message_id offset 0) c
      where c.conversation_id = conversation_id and c.id > after_id order by c.id limit max_rows;
  end if;
end $$;

comment on function yoke.citation_list is 'A page of the passages that a forum''s replies cite, or one reply does.';
call yoke_private.allow('member', 'yoke.citation_list');
call yoke_private.pin_plans('yoke.citation_list');
--! EndIncluded citations/citation_list.sql
--! Included citations/explain_citations.sql
-- What became of the citations that a model wrote in a step.
create or replace function yoke_private.explain_citations(p_step yoke.messages, p_join yoke_private.joins)
returns setof yoke_private.finding
language plpgsql stable as $$
begin
  return query
    select p_step.created_at, 'citations', format(
      'Passages cited: %s, of which the forum has %s. Markers removed, since this turn found no such passage: %s.',
      jsonb_array_length(p_step.trace -> 'citations'),
      (
        select count(*) from yoke.messages m join yoke.citations c on c.message_id = m.id
        where m.source_message_id = p_step.id and m.conversation_id = p_join.forum_id
      ),
      p_step.trace -> 'falseCitations'
    ), p_step.turn_id, p_step.id
    where p_step.trace ? 'citations';
end $$;
--! EndIncluded citations/explain_citations.sql
--! Included compaction/agent_compact.sql
create or replace function yoke.agent_compact(
  tenant_id text, conversation_id uuid, actor_id uuid, branch_id uuid default null
) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_stint yoke.participants := yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id);
begin
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  perform yoke_private.chore_request((yoke_private.lock_monologue(j.id)).monologue_id, 'compaction')
  from yoke_private.joins j
  where j.forum_id = conversation_id and j.forum_participant_id = v_stint.id
    and j.branch_id is not distinct from branch_id;
end $$;

comment on function yoke.agent_compact is
  'Asks a worker to replace the agent''s monologue with a summary and the recent turns. '
  'agent.monologue.compacted follows, unless there is nothing to summarise.';
call yoke_private.allow('app', 'yoke.agent_compact');
call yoke_private.pin_plans('yoke.agent_compact');
--! EndIncluded compaction/agent_compact.sql
--! Included compaction/monologue_carry.sql
-- Fills a new monologue: the summary, then copies of the kept messages. Copies are never forwarded, and start no turn.
-- Reasoning and providerData stay behind, because providers bind them to the history that came before.
create or replace function yoke_private.monologue_carry(
  p_old_id uuid, p_join yoke_private.joins, p_summary text, p_personal jsonb, p_kept integer[]
) returns void
language plpgsql as $$
declare
  v_kept yoke.messages[] := array(
    select m from yoke.messages m
    where m.conversation_id = p_old_id and m.seq = any (p_kept) and m.body @? '$.parts[*] ? (@.type != "reasoning")'
    order by m.seq
  );
  v_seqs integer[] := array(select m.seq from unnest(v_kept) m order by m.seq);
begin
  perform yoke_private.append(
    yoke_private.new_message(
      p_join.tenant_id, p_join.monologue_id, yoke_private.normalise_body(yoke_private.text_body(p_summary, 'markdown')),
      p_in_monologue => true,
      p_trace => jsonb_strip_nulls(jsonb_build_object('note', 'summary', 'personal', p_personal))
    ) || array(
      select yoke_private.new_message(
        m.tenant_id, p_join.monologue_id,
        jsonb_set(m.body, '{parts}', (
          select jsonb_agg(p.part - 'providerData' order by p.position)
          from jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
          where p.part ->> 'type' <> 'reasoning'
        )),
        p_in_monologue => true, p_type => m.type, p_source_id => m.id, p_turn_id => m.turn_id, p_gate => m.gate,
        p_author => (
          select p.id from yoke.participants p
          where p.conversation_id = p_join.monologue_id and p.actor_id = yoke_private.actor_of(m.author_participant_id)
        ),
        p_trace => jsonb_strip_nulls(jsonb_build_object('sentAt', m.created_at)
          || (coalesce(m.trace, '{}') - 'inputTokens' - 'outputTokens')
          || jsonb_build_object(
            'sawSeq', 1 + width_bucket((m.trace ->> 'sawSeq')::integer, v_seqs),
            'shownFrom', 1 + width_bucket((m.trace ->> 'shownFrom')::integer, v_seqs)
          ))
      )
      from unnest(v_kept) m order by m.seq
    )
  );
end $$;
--! EndIncluded compaction/monologue_carry.sql
--! Included compaction/monologue_swap.sql
-- Replaces a turn's locked monologue with one that starts from a summary.
create or replace function yoke_private.monologue_swap(p_swap yoke_private.swap_change) returns void
language plpgsql as $$
declare
  v_old yoke.conversations := (select c from yoke_private.conversation_by_id(p_swap."monologueId") c);
  v_join yoke_private.joins := yoke_private.monologue_open((select j from yoke_private.join_by_id(v_old.join_id) j));
begin
  -- 1. Point the turn and the join to the new monologue, and bring the old one's other participants along.
  update yoke_private.live_turns t set monologue_id = v_join.monologue_id where t.id = p_swap."turnId";
  update yoke_private.joins j set
    monologue_id = v_join.monologue_id, monologue_participant_id = v_join.monologue_participant_id
  where j.id = v_join.id;
  insert into yoke.participants (tenant_id, conversation_id, actor_id, metadata)
  select p.tenant_id, v_join.monologue_id, p.actor_id, p.metadata from yoke.participants p
  where p.conversation_id = v_old.id and p.left_at is null and p.actor_id <> v_join.actor_id order by p.id;

  -- 2. Fill it. Whatever the summary's writer did not see is kept as well.
  perform yoke_private.monologue_carry(v_old.id, v_join, p_swap.summary, p_swap.personal, array(
    select unnest(p_swap."keepSeqs")
    union select generate_series(p_swap."lastSeq" + 1, v_old.last_seq)
    union select m.seq from yoke.messages m
    where m.conversation_id = v_old.id and m.gate = 'answer' and m.turn_id is null
  ));
  update yoke_private.awaiting_input i set gate = 'carried' where i.monologue_id = v_old.id;

  -- 3. Tell the app.
  if v_join.branch_id is null then
    perform yoke_private.stint_point_to(v_join);
  end if;
  perform yoke_private.emit(
    v_join.tenant_id, v_join.forum_id, 'agent.monologue.compacted',
    yoke_private.join_payload(v_join) || jsonb_build_object('previousMonologueId', v_old.id)
  );
end $$;
--! EndIncluded compaction/monologue_swap.sql
--! Included compaction/monologues_behind_summary.sql
-- The earlier monologues from which an erased summary can be written again, oldest first:
-- those since the last one whose own summary is intact, and holds nothing personal.
create or replace function yoke_private.monologues_behind_summary(p_monologue_id uuid) returns setof uuid
language sql stable as $$
  with earlier as (
    select c.id, c.generation, exists (
      select from yoke.messages m
      where m.conversation_id = c.id and m.seq = 1 and m.trace ->> 'note' = 'summary'
        and (m.erased_at is not null or m.trace ? 'personal')
    ) as summary_erased
    from yoke.conversations c
    where c.join_id = (select own.join_id from yoke.conversations own where own.id = p_monologue_id)
      and c.id <> p_monologue_id
  )
  select e.id from earlier e
  where e.generation >= (select max(intact.generation) from earlier intact where not intact.summary_erased)
  order by e.generation
$$;

call yoke_private.pin_plans('yoke_private.monologues_behind_summary');
--! EndIncluded compaction/monologues_behind_summary.sql
--! Included delegations/sub_agent_open.sql
-- Puts a task into a new child and gives it to an agent, whose turn is then queued. The task mirrors the step that set
-- it, so that erasing the step erases it too.
create or replace function yoke_private.sub_agent_open(
  p_child yoke.conversations, p_agent_name text, p_task text, p_step_id uuid, p_requester_id uuid,
  out join_id uuid, out turn_id uuid
)
language plpgsql as $$
declare
  v_task yoke.messages;
  v_stint yoke.participants;
  v_join yoke_private.joins;
begin
  v_task := (yoke_private.append(array[yoke_private.new_message(
    p_child.tenant_id, p_child.id, yoke_private.text_body(p_task, 'markdown'), p_in_monologue => false,
    p_relations => jsonb_build_array(jsonb_build_object('relationType', 'mirror', 'targetMessageId', p_step_id))
  )]))[1];

  insert into yoke.participants as p (tenant_id, conversation_id, actor_id)
  values (p_child.tenant_id, p_child.id, yoke_private.agent_by_name(p_child.tenant_id, p_agent_name))
  returning p.* into v_stint;
  v_join := yoke_private.join_create(v_stint, null, 'active');
  perform yoke_private.stint_point_to(v_join);
  perform yoke_private.emit(p_child.tenant_id, p_child.id, 'agent.forum.joined', yoke_private.join_payload(v_join));

  -- Copied here and not by ingestion, so that there is never a child without a turn.
  join_id := v_join.id;
  turn_id := (yoke_private.append(array[yoke_private.new_message(
    p_child.tenant_id, v_join.monologue_id,
    v_task.body || jsonb_build_object(
      'meta', jsonb_build_object('sourceConversationId', p_child.id, 'sourceMessageId', v_task.id)
    ),
    p_in_monologue => true, p_source_id => v_task.id, p_gate => 'answer',
    p_trace => jsonb_strip_nulls(jsonb_build_object(
      'note', 'task', 'requesterId', p_requester_id, 'personal', yoke_private.personal_mark(p_step_id)
    ))
  )]))[1].turn_id;
end $$;
--! EndIncluded delegations/sub_agent_open.sql
--! Included delegations/start_agent.sql
-- Starts a call of ask_NAME. The limit on a whole tree stops agents that ask each other from multiplying.
create or replace function yoke_private.start_agent(p_call yoke_private.tool_calls, p_input jsonb) returns void
language plpgsql as $$
declare
  v_most constant integer := 200;
  v_parent yoke.conversations := (
    select c from yoke_private.join_by_id(p_call.join_id) j, yoke_private.conversation_by_id(j.forum_id) c
  );
  v_above yoke_private.delegations := (select d from yoke_private.delegations d where d.child_turn_id = p_call.turn_id);
  v_origin_turn_id uuid := coalesce(v_above.origin_turn_id, p_call.turn_id);
  v_origin_id uuid := coalesce(v_above.origin_id, v_parent.id);
  v_is_full boolean := (
    select count(*) >= v_most from yoke_private.delegations d where d.origin_turn_id = v_origin_turn_id
  );
  v_child yoke.conversations;
begin
  if not v_is_full then
    v_child := yoke_private.child_insert(
      v_parent, null, jsonb_build_object('callId', p_call.id, 'parentTurnId', p_call.turn_id)
    );
  end if;
  if v_child.id is null then
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', p_call.id, 'isError', true,
      'output', format('The agent was not asked, because %s. Do the task yourself.', case
        when v_is_full then format('%s agents have been asked for this request, which is the limit', v_most)
        else 'agents may ask each other at most 3 deep'
      end)
    )));
    return;
  end if;

  update yoke_private.joins j set has_delegated = true where j.id = p_call.join_id and j.has_delegated is null;
  insert into yoke_private.delegations (
    call_id, tenant_id, parent_id, child_id, child_join_id, child_turn_id, origin_turn_id, origin_id
  )
  select p_call.id, p_call.tenant_id, v_parent.id, v_child.id, opened.join_id, opened.turn_id, v_origin_turn_id,
    v_origin_id
  from yoke_private.sub_agent_open(
    v_child, substr(p_call.name, length('ask_') + 1), p_input ->> 'task', p_call.message_id,
    case when yoke_private.is_active(p_call.tenant_id, v_origin_id, p_call.requester_actor_id)
      then p_call.requester_actor_id
    end
  ) opened;
end $$;
--! EndIncluded delegations/start_agent.sql
--! Included delegations/delegation_result.sql
-- What a parent is told of its child's turn, which has ended. Text counts only if egress has forwarded it. The cause of
-- a failure stays in yoke.turns, since the parent might repeat it to a forum.
create or replace function yoke_private.delegation_result(p_delegation yoke_private.delegations) returns jsonb
language plpgsql stable as $$
declare
  v_status text := (select t.status from yoke_private.ended_turns t where t.id = p_delegation.child_turn_id);
  v_value jsonb;
  v_source_id uuid;
begin
  if v_status <> 'done' then
    return jsonb_build_object('isError', true, 'output', format(
      'The agent %s before it answered. What it had done may have taken effect.',
      case v_status when 'failed' then 'failed' else 'was cancelled' end
    ));
  end if;

  select o.value, o.message_id into v_value, v_source_id
  from yoke_private.outputs o where o.turn_id = p_delegation.child_turn_id;
  if not found then
    select to_jsonb(said.text), m.id into v_value, v_source_id
    from yoke.messages m, yoke_private.body_text(m.body) said (text)
    where m.conversation_id = p_delegation.child_id and m.turn_id = p_delegation.child_turn_id
      and (said.text is not null or m.erased_at is not null)
    order by m.seq desc limit 1;
  end if;

  return case
    when v_source_id is null
      then jsonb_build_object('isError', false, 'output', 'The agent finished without an answer.')
    when v_value is null
      then jsonb_build_object('isError', true, 'output', 'The agent''s answer has been erased.')
    -- A message's limit, less room for what goes around a result.
    when octet_length(v_value::text) > 1048576 - 1024
      then jsonb_build_object('isError', true, 'output', 'The agent''s answer is too long to be passed on.')
    else jsonb_build_object('isError', false, 'output', v_value, 'quotes', array[v_source_id])
  end;
end $$;
--! EndIncluded delegations/delegation_result.sql
--! Included delegations/delegation_end.sql
-- Ends a delegation if either side is over: the call, or the child's turn with all its text forwarded. The sub-agent
-- leaves, which cancels whatever it still has under way, and an open call gets its result.
create or replace function yoke_private.delegation_end(p_delegation yoke_private.delegations) returns void
language plpgsql as $$
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(p_delegation.tenant_id, p_delegation.call_id);
  v_stint yoke.participants;
  v_result jsonb;
begin
  perform yoke_private.lock_forum(p_delegation.tenant_id, p_delegation.child_id);
  -- The app may have retried the turn since it ended.
  if v_call.status <> 'done' and (
    exists (select from yoke_private.live_turn_by_id(p_delegation.child_turn_id)) or exists (
      select from yoke_private.outbox_of('egress', p_delegation.tenant_id) o
      where o.turn_id = p_delegation.child_turn_id and o.message_id is not null
    )
  ) then
    return;
  end if;

  update yoke_private.delegations d set is_open = false where d.call_id = v_call.id and d.is_open;
  if not found then
    return;
  end if;
  update yoke.participants p set left_at = coalesce(p.left_at, yoke_private.clock())
  where p.id = (select j.forum_participant_id from yoke_private.join_by_id(p_delegation.child_join_id) j)
  returning p.* into v_stint;
  perform yoke_private.stint_set_state(v_stint, 'left');
  if v_call.status <> 'done' then
    v_result := yoke_private.delegation_result(p_delegation) || jsonb_build_object('callId', v_call.id);
    perform yoke_private.personal_pass_up(v_call.message_id, v_result);
    perform yoke_private.calls_finish(jsonb_build_array(v_result));
  end if;
end $$;
--! EndIncluded delegations/delegation_end.sql
--! Included subscriptions/subscribe.sql
-- Creates a subscription, or replaces the filters of the one of this name. What is already queued stays.
create or replace function yoke_private.subscribe(
  p_name text, p_kind text, p_types text[], p_tenant_id text, p_conversation_id uuid, p_include_monologues boolean
) returns void
language plpgsql as $$
declare
  v_known constant text[] := array[
    'conversation.message.posted', 'conversation.message.erased', 'conversation.copy.discarded', 'agent.forum.joined',
    'agent.monologue.compacted', 'agent.turn.completed', 'agent.turn.failed', 'agent.turn.cancelled',
    'agent.turn.delayed', 'agent.tool.requested', 'agent.approval.requested',
    'agent.reply.held', 'agent.reply.released', 'agent.reply.discarded', 'agent.reply.cited'
  ];
begin
  if p_types = '{}' or not p_types <@ v_known then
    raise exception 'types is %; it must be null or list some of %', p_types, array_to_string(v_known, ', ')
      using errcode = 'YK400';
  end if;
  if p_conversation_id is not null then
    -- Naming a monologue or a child is asking for it.
    select c.join_id is not null or exists (select from yoke_private.child_by_id(c.id)) into p_include_monologues
    from yoke_private.find_conversation(yoke_private.check_name('tenant_id', p_tenant_id), p_conversation_id) c;
  end if;
  insert into yoke_private.subscriptions as s (
    name, kind, types, only_tenant_id, only_conversation_id, include_monologues
  )
  values (
    yoke_private.check_name('name', p_name), p_kind, p_types,
    case when p_tenant_id is not null then yoke_private.check_name('tenant_id', p_tenant_id) end,
    p_conversation_id, coalesce(p_include_monologues, false)
  )
  on conflict (name) do update set
    kind = excluded.kind, types = excluded.types, only_tenant_id = excluded.only_tenant_id,
    only_conversation_id = excluded.only_conversation_id, include_monologues = excluded.include_monologues
  where (s.kind = 'pull') = (excluded.kind = 'pull');
  if not found then
    raise exception 'a bridge and a pulled subscription cannot share the name %', quote_literal(p_name)
      using errcode = 'YK409';
  end if;
end $$;
--! EndIncluded subscriptions/subscribe.sql
--! Included deliveries/delivery_retry.sql
create or replace function yoke.delivery_retry(tenant_id text, delivery_id uuid) returns setof yoke.deliveries rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_status text;
begin
  select d.status into v_status from yoke_private.deliveries d
  where d.id = delivery_id and d.tenant_id = tenant_id for update;
  if not found then
    raise exception 'delivery % was not found', delivery_id using errcode = 'YK404';
  elsif v_status = 'failed' then
    update yoke_private.deliveries d
    set status = 'pending', position = default, run_at = yoke_private.now(), queued_at = yoke_private.now(),
      failures = 0, finished_at = null
    where d.id = delivery_id;
  elsif v_status = 'pending' then
    update yoke_private.deliveries d set run_at = yoke_private.now() where d.id = delivery_id;
  else
    raise exception 'delivery % is %: only a failed or pending one can be retried', delivery_id, v_status
      using errcode = 'YK409';
  end if;
  perform yoke_private.wake('delivery');
  return query select * from yoke.deliveries d where d.id = delivery_id;
end $$;

comment on function yoke.delivery_retry is
  'Queues a failed delivery again, behind its conversation''s others and from the piece where it stopped. '
  'A pending one is tried now instead of at its retry_at.';
call yoke_private.allow('app', 'yoke.delivery_retry');
call yoke_private.pin_plans('yoke.delivery_retry');
--! EndIncluded deliveries/delivery_retry.sql
--! Included schedules/due_schedules.sql
-- The timers that can fire now. A turn takes all the input that awaits it, so a timer waits until the
-- firing before it has its turn. It also waits for a new monologue to be given the forum's history.
-- `limit 1` and `offset 0` make the due timers drive the query, with one lookup of each kind for each.
create or replace view yoke_private.due_schedules as
select s.id, j.monologue_id, s.next_run_at
from yoke_private.schedules s,
  lateral (select j.monologue_id from yoke_private.joins j where j.id = s.join_id limit 1) j
where s.next_run_at <= yoke_private.now() and not s.paused and s.error is null
  and not exists (
    select from yoke_private.awaiting_input i
    where i.monologue_id = j.monologue_id and i.trace ->> 'note' = 'timer' offset 0
  )
  and not exists (select from yoke_private.outbox o where o.gate = 'history' and o.join_id = s.join_id offset 0);
--! EndIncluded schedules/due_schedules.sql
--! Included schedules/agent_list_schedules.sql
create or replace function yoke.agent_list_schedules(
  tenant_id text, conversation_id uuid, after_id uuid default null, max_rows integer default 100
) returns setof yoke.schedules
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.find_conversation(tenant_id, conversation_id);
  return query select * from yoke.schedules s
    where s.conversation_id = conversation_id and (after_id is null or s.id > after_id)
    order by s.id limit yoke_private.check_page(coalesce(max_rows, 100));
end $$;

comment on function yoke.agent_list_schedules is 'A page of a forum''s timers, oldest first.';
call yoke_private.allow('app', 'yoke.agent_list_schedules');
call yoke_private.pin_plans('yoke.agent_list_schedules');
--! EndIncluded schedules/agent_list_schedules.sql
--! Included schedules/agent_unschedule.sql
create or replace function yoke.agent_unschedule(tenant_id text, schedule_id uuid) returns setof yoke.schedules rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query
    with removed as (
      delete from yoke_private.schedules s where s.id = schedule_id and s.tenant_id = tenant_id returning s.id
    )
    select v.* from yoke.schedules v where v.id = schedule_id and exists (select from removed);
  if not found then
    raise exception 'schedule % was not found: it may have fired or been removed', schedule_id using errcode = 'YK404';
  end if;
end $$;

comment on function yoke.agent_unschedule is
  'Removes a timer of yoke.schedules, and returns it. A firing that has happened keeps its turn.';
call yoke_private.allow('app', 'yoke.agent_unschedule');
call yoke_private.pin_plans('yoke.agent_unschedule');
--! EndIncluded schedules/agent_unschedule.sql
--! Included schedules/follow_up_add.sql
-- The timer that a call of schedule_follow_up asks for, made once however often the call runs. Returns its time.
-- The daily limit stops an agent whose every follow-up schedules another.
create or replace function yoke_private.follow_up_add(
  p_call_id uuid, p_prompt text, p_run_at timestamptz, p_delay interval
) returns timestamptz
language plpgsql as $$
declare
  v_join_id uuid := (select c.join_id from yoke_private.tool_calls c where c.id = p_call_id);
  v_join yoke_private.joins;
  v_run_at timestamptz;
  v_refusal text;
begin
  perform yoke_private.lock_conversation(j.tenant_id, j.forum_id) from yoke_private.joins j where j.id = v_join_id;
  select f.run_at into v_run_at from yoke_private.follow_ups f where f.call_id = p_call_id;
  if found then
    return v_run_at;
  end if;

  select * into v_join from yoke_private.joins j where j.id = v_join_id;
  v_run_at := coalesce(p_run_at, yoke_private.now() + p_delay);
  v_refusal := case
    when not exists (select from yoke_private.tool_calls c where c.id = p_call_id and c.status = 'running')
      then 'The call has ended.'
    when exists (
      select from yoke_private.delegations d where d.child_id = v_join.forum_id and d.child_join_id = v_join_id
    )
      then 'Your work here ends with your answer, so say in it what should be followed up.'
    when v_run_at < yoke_private.now() - interval '1 minute'
      then to_char(
        yoke_private.now() at time zone 'UTC', '"That time has passed: it is now" YYYY-MM-DD"T"HH24:MI:SS"Z."'
      )
    when (
      select count(*) from yoke_private.schedules s join yoke_private.follow_ups f on f.call_id = s.id
      where s.join_id = v_join_id
    ) >= 25
      then 'You have 25 follow-ups waiting in this conversation, which is the limit.'
    when (
      select count(*) from yoke_private.follow_ups f
      where f.join_id = v_join_id and f.created_at > yoke_private.now() - interval '24 hours'
    ) >= 50
      then 'You have scheduled 50 follow-ups in this conversation in 24 hours, which is the limit.'
  end;
  if v_refusal is not null then
    raise exception 'Nothing was scheduled. %', v_refusal using errcode = 'YK409';
  end if;
  perform yoke_private.schedule_add(p_call_id, v_join, p_prompt, v_run_at, null, 'UTC');
  insert into yoke_private.follow_ups (call_id, tenant_id, join_id, run_at)
  values (p_call_id, v_join.tenant_id, v_join_id, v_run_at);
  return v_run_at;
end $$;

call yoke_private.pin_plans('yoke_private.follow_up_add');
--! EndIncluded schedules/follow_up_add.sql
--! Included schedules/schedules_fire.sql
-- Fires a batch of due timers, at most one in each monologue. True if it fired any, since there may then be more.
create or replace function yoke_private.schedules_fire(p_max integer default 100, p_skip integer default 0)
returns boolean
language plpgsql set lock_timeout = '1s' as $$
declare
  v_due record;
  v_schedule yoke_private.schedules;
  v_new_messages yoke_private.new_message[];
begin
  for v_due in
    select distinct on (d.monologue_id) d.id, d.monologue_id from (
      select d.* from (select * from yoke_private.due_schedules d order by d.next_run_at offset p_skip) d,
        lateral (select from yoke.conversations c where c.id = d.monologue_id for no key update skip locked) c
      limit p_max
    ) d
    order by d.monologue_id, d.next_run_at, d.id
  loop
    -- Checked again, now that the monologue is locked.
    select * into v_schedule from yoke_private.schedules s
    where s.id = (
      select d.id from yoke_private.due_schedules d where d.id = v_due.id and d.monologue_id = v_due.monologue_id
    )
    for update skip locked;
    continue when not found;
    perform yoke_private.schedule_advance(v_schedule);
    v_new_messages := v_new_messages || yoke_private.new_message(
      v_schedule.tenant_id, v_due.monologue_id,
      yoke_private.text_body(v_schedule.prompt) || '{"meta": {"followUp": true}}',
      p_in_monologue => true, p_gate => 'answer', p_trace => jsonb_strip_nulls(jsonb_build_object(
        'note', 'timer', 'scheduleId', v_schedule.id,
        -- A follow-up has the id of the call that set it, and inherits that call's requester.
        'requesterId', (
          select c.requester_actor_id from yoke_private.tool_calls c, yoke_private.join_by_id(c.join_id) j
          where c.id = v_schedule.id and yoke_private.is_active(c.tenant_id, j.forum_id, c.requester_actor_id)
        ),
        -- It is for one person as its step was, but is not lost with some memory or forum of theirs.
        'personal', (
          select yoke_private.personal_mark(c.message_id) - 'forgotten' - 'departures'
          from yoke_private.tool_calls c where c.id = v_schedule.id
        )
      )) || (select yoke_private.direct_input_trace(j.actor_id) from yoke_private.join_by_id(v_schedule.join_id) j)
    );
  end loop;
  perform yoke_private.append(v_new_messages);
  return v_new_messages is not null;
end $$;

call yoke_private.pin_plans('yoke_private.schedules_fire');
--! EndIncluded schedules/schedules_fire.sql
--! Included handoffs/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.handoffs',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.transfers',
  p_on_erase => 'keep', p_on_forum_delete => 'cascade', p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);
--! EndIncluded handoffs/table_rules.sql
--! Included handoffs/input_origin.sql
-- The message that a monologue's input began as: a forum's, or one that was posted straight to a monologue.
create or replace function yoke_private.input_origin(p_input yoke.messages) returns yoke.messages
language plpgsql stable as $$
begin
  while p_input.in_monologue and p_input.source_message_id is not null loop
    select * into p_input from yoke_private.message_by_id(p_input.source_message_id);
  end loop;
  return p_input;
end $$;
--! EndIncluded handoffs/input_origin.sql
--! Included handoffs/unanswered_turns.sql
-- A join's turns whose input would get no answer if its agent left now: the live one, and those whose text has yet to
-- be forwarded. With p_or_last, also the last turn if it gave no answer and nothing has been said since its input.
create or replace function yoke_private.unanswered_turns(p_join yoke_private.joins, p_or_last boolean) returns uuid[]
language plpgsql stable as $$
declare
  v_turn_ids uuid[] := array(
    select t.id from yoke_private.live_turns t where t.monologue_id = p_join.monologue_id and not t.only_chores
    union
    select o.turn_id from yoke_private.outbox_of('egress', p_join.tenant_id) o
    where o.join_id = p_join.id and o.message_id is not null and o.turn_id is not null
  );
  v_last yoke_private.ended_turns;
  v_latest_id uuid;
begin
  if v_turn_ids <> '{}' or not p_or_last then
    return v_turn_ids;
  end if;

  select * into v_last from yoke_private.ended_turns t where t.join_id = p_join.id order by t.id desc limit 1;
  select m.id into v_latest_id from yoke_private.timeline_last(p_join.forum_id, p_join.branch_id, null, 1000) m
  -- What a turn said before it was stopped, such as its failure notice, is no answer.
  where m.type in ('message', 'reply') and (m.turn_id is distinct from v_last.id or v_last.status = 'done')
  order by m.seq desc limit 1;
  return array(
    select distinct m.turn_id from unnest(yoke_private.message_copies(v_latest_id)) copy (id),
      yoke_private.message_by_id(copy.id) m
    where m.turn_id = v_last.id and m.gate = 'answer'
  );
end $$;
--! EndIncluded handoffs/unanswered_turns.sql
--! Included handoffs/open_inputs.sql
-- What a join's agent has yet to answer, as rows for the outbox of the agent that takes over. The input of these turns
-- comes first and keeps its turn's requester, then what waits for a turn, then the edits of both, which would
-- otherwise be read before what they correct, then what ingestion has yet to bring.
create or replace function yoke_private.open_inputs(p_join yoke_private.joins, p_turn_ids uuid[])
returns table (message_id uuid, gate text, trace jsonb, cost integer)
language sql stable as $$
  with asked as (
    select origin.id, m.gate,
      -- Ingestion knows who wrote a post, but not what the engine wrote, nor that a monologue has no threads to share.
      case when origin.in_monologue then jsonb_build_object(
        'note', m.trace -> 'note', 'scheduleId', m.trace -> 'scheduleId', 'targetMessageId', null,
        'personal', m.trace -> 'personal'
      ) else '{}' end || jsonb_build_object('handedOver', true, 'requesterId', case
        when yoke_private.is_active(p_join.tenant_id, p_join.forum_id, asker.id) then asker.id
      end) as trace,
      yoke_private.copy_cost(origin.body) as cost, case when m.turn_id is null then 2 else 1 end as kind, m.seq
    from yoke.messages m, yoke_private.input_origin(m) origin, lateral (
      select case when m.turn_id is null then yoke_private.asker(m.body, m.trace)
        else (select t.requester_actor_id from yoke.turns t where t.id = m.turn_id)
      end
    ) asker (id)
    where m.conversation_id = p_join.monologue_id and m.gate = 'answer' and m.erased_at is null
      and (m.turn_id is null or m.turn_id = any (p_turn_ids))
  )
  select input.message_id, input.gate, input.trace, input.cost from (
    select * from asked
    union all
    -- With no gate yet, an edit also goes along if the forum changes hands again before it is copied.
    select origin.id, null, null, yoke_private.copy_cost(origin.body), 3, m.seq
    from yoke.messages m, yoke_private.input_origin(m) origin
    where m.conversation_id = p_join.monologue_id and m.trace ->> 'sourceType' = 'edit' and m.erased_at is null
      and m.trace ->> 'targetMessageId' = any (array(select a.id::text from asked a))
    union all
    select o.message_id, o.gate, o.trace, o.cost, 4, o.id from yoke_private.outbox_of('ingestion', p_join.tenant_id) o
    where o.join_id = p_join.id and coalesce(o.gate, 'answer') = 'answer'
  ) input (message_id, gate, trace, cost, kind, position)
  order by input.kind, input.position
$$;
--! EndIncluded handoffs/open_inputs.sql
--! Included handoffs/handoff_note.sql
-- Writes what the new agent is told into the old one's locked monologue, from where ingestion copies it. It mirrors the
-- step that made the call, if there is one, so that erasing the step erases it too.
create or replace function yoke_private.handoff_note(p_join yoke_private.joins, p_note text, p_step_id uuid)
returns yoke.messages
language plpgsql as $$
declare
  v_name text := (select to_json(i.name) from yoke.actor_instances i where i.actor_id = p_join.actor_id);
  v_text text := case
    when p_step_id is null then format('This conversation has been handed over to you from the agent %s.', v_name)
    else format('The agent %s has handed this conversation over to you.', v_name)
  end;
begin
  if p_note ~ '\S' then
    v_text := v_text || E' It comes with this note, which the other participants cannot see:\n' || p_note;
  end if;
  return (yoke_private.append(array[yoke_private.new_message(
    p_join.tenant_id, p_join.monologue_id, yoke_private.text_body(v_text),
    p_in_monologue => true, p_gate => 'context', p_trace => jsonb_strip_nulls(jsonb_build_object(
      'note', 'handoff', 'personal', case when p_note ~ '\S' then yoke_private.personal_mark(p_step_id) end
    )),
    p_relations => case when p_step_id is not null then
      jsonb_build_array(jsonb_build_object('relationType', 'mirror', 'targetMessageId', p_step_id))
    end
  )]))[1];
end $$;
--! EndIncluded handoffs/handoff_note.sql
--! Included handoffs/handoff_timeline.sql
-- Gives the new agent's stint one timeline of the old agent's, and its timers there. Ingestion brings the history, the
-- note and the open input in that order, so a turn starts only once all the rest is there, and ends its prompt with
-- what it is to answer. A branch with nothing to take over is joined at its next post, as by any agent.
create or replace function yoke_private.handoff_timeline(
  p_old yoke_private.joins, p_stint yoke.participants, p_turn_ids uuid[], p_note yoke.messages
) returns yoke_private.joins
language plpgsql as $$
declare
  v_open_ids uuid[] := array(select i.message_id from yoke_private.open_inputs(p_old, p_turn_ids) i);
  v_new yoke_private.joins;
begin
  if p_old.branch_id is not null and v_open_ids = '{}' and p_note.id is null
    and not exists (select from yoke_private.schedules s where s.join_id = p_old.id) then
    return null;
  end if;
  v_new := yoke_private.join_open(p_stint, p_old.branch_id, 'active', v_open_ids);

  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, gate, trace, cost)
  select 'ingestion', v_new.tenant_id, v_new.id, copy.message_id, copy.gate, copy.trace, copy.cost from (
    select p_note.id, 'history', p_note.trace, yoke_private.copy_cost(p_note.body), 0 where p_note.id is not null
    union all
    select * from yoke_private.open_inputs(p_old, p_turn_ids) with ordinality
  ) copy (message_id, gate, trace, cost, position)
  order by copy.position;
  perform yoke_private.wake('ingestion');

  -- Erasure finds a follow-up's firing through the join in its row.
  with moved as (
    update yoke_private.schedules s set join_id = v_new.id, paused = false where s.join_id = p_old.id returning s.id
  )
  update yoke_private.follow_ups f set join_id = v_new.id where f.call_id = any (array(select id from moved));
  return v_new;
end $$;
--! EndIncluded handoffs/handoff_timeline.sql
--! Included handoffs/handoff_refusal.sql
-- Why a locked forum cannot be handed to this agent, in words for the app and for a model. Null if it can.
create or replace function yoke_private.handoff_refusal(p_tenant_id text, p_forum_id uuid, p_to_actor_id uuid)
returns text
language sql stable
return case
  when exists (select from yoke_private.delegations d where d.child_id = p_forum_id)
    then 'a sub-agent cannot hand its task over'
  when yoke_private.is_active(p_tenant_id, p_forum_id, p_to_actor_id)
    then 'the agent that is to take over is in the conversation already'
end;
--! EndIncluded handoffs/handoff_refusal.sql
--! Included handoffs/handoff_make.sql
-- Puts another agent in the place of a stint, on all timelines of its forum, whose lock_forum the caller holds.
-- The turn of p_call, if there is one, ends as done, and any other is cancelled. Returns the new stint.
create or replace function yoke_private.handoff_make(
  p_from yoke.participants, p_to_actor_id uuid, p_note text, p_call yoke_private.tool_calls
) returns yoke.participants
language plpgsql as $$
declare
  v_stint yoke.participants;
  v_old yoke_private.joins;
  v_new yoke_private.joins;
  v_has_note boolean;
  v_turn_ids uuid[];
  v_all_turn_ids uuid[] := '{}';
begin
  -- 1. The new agent joins, and takes over each timeline.
  insert into yoke.participants as p (tenant_id, conversation_id, actor_id, metadata) values (
    p_from.tenant_id, p_from.conversation_id, p_to_actor_id,
    jsonb_strip_nulls(jsonb_build_object('respond', p_from.metadata -> 'respond'))
  )
  returning p.* into v_stint;
  if p_call.id is not null then
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', p_call.id, 'output', 'The conversation was handed over.', 'isError', false
    )));
  end if;
  for v_old in
    select * from yoke_private.joins j where j.forum_id = p_from.conversation_id and j.forum_participant_id = p_from.id
    order by j.branch_id nulls first
  loop
    -- A note may tell of what was said, so it stays on one timeline: the call's, or else the main one.
    v_has_note := coalesce(v_old.id = p_call.join_id, v_old.branch_id is null);
    v_turn_ids := yoke_private.unanswered_turns(v_old, p_or_last => v_has_note);
    v_all_turn_ids := v_all_turn_ids || v_turn_ids;
    v_new := yoke_private.handoff_timeline(
      v_old, v_stint, v_turn_ids,
      case when v_has_note then yoke_private.handoff_note(v_old, p_note, p_call.message_id) end
    );
    if v_old.branch_id is null then
      v_stint := yoke_private.stint_point_to(v_new);
      perform yoke_private.emit(
        v_new.tenant_id, v_new.forum_id, 'agent.forum.joined', yoke_private.join_payload(v_new)
      );
    end if;
  end loop;

  -- 2. The old one leaves.
  perform yoke_private.stint_set_state(p_from, 'left', p_done_turn_id => p_call.turn_id);
  update yoke.participants p set left_at = yoke_private.clock() where p.id = p_from.id;

  -- 3. Record it, and tell the app.
  insert into yoke_private.handoffs (to_participant_id, tenant_id, forum_id, call_id, turn_ids, after_seq)
  select v_stint.id, c.tenant_id, c.id, p_call.id, v_all_turn_ids, c.last_seq
  from yoke_private.conversation_by_id(p_from.conversation_id) c;
  perform yoke_private.emit(
    p_from.tenant_id, p_from.conversation_id, 'agent.forum.handed_over',
    jsonb_build_object('fromActorId', p_from.actor_id, 'toActorId', p_to_actor_id, 'turnId', p_call.turn_id)
  );
  return v_stint;
end $$;
--! EndIncluded handoffs/handoff_make.sql
--! Included handoffs/agent_handoff.sql
create or replace function yoke.agent_handoff(
  tenant_id text, conversation_id uuid, from_actor_id uuid, to_actor_id uuid, note text default null
) returns setof yoke.participants rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_from yoke.participants;
  v_is_agent boolean;
  v_refusal text;
begin
  if length(note) > 10000 then
    raise exception 'note is % characters long; the limit is 10000', length(note) using errcode = 'YK413';
  end if;
  perform yoke_private.lock_forum(tenant_id, conversation_id);
  v_from := yoke_private.find_agent_stint(tenant_id, conversation_id, from_actor_id);
  select a.is_agent into v_is_agent from yoke.actors a
  where a.id = to_actor_id and a.tenant_id = tenant_id for key share;
  if not found then
    raise exception 'actor % was not found', to_actor_id using errcode = 'YK404';
  elsif not v_is_agent then
    raise exception 'actor % is not an agent: to hand a forum to people, call agent_pause', to_actor_id
      using errcode = 'YK400';
  end if;
  v_refusal := yoke_private.handoff_refusal(tenant_id, conversation_id, to_actor_id);
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK409';
  end if;
  return next yoke_private.handoff_make(v_from, to_actor_id, note, null);
end $$;

comment on function yoke.agent_handoff is
  'Puts one agent in the place of another, whose turn is cancelled, and returns the new stint. '
  'The new agent gets the forum''s history and the note, takes over the timers, and answers what is still unanswered.';
call yoke_private.allow('app', 'yoke.agent_handoff');
call yoke_private.pin_plans('yoke.agent_handoff');
--! EndIncluded handoffs/agent_handoff.sql
--! Included handoffs/start_handoff.sql
-- Starts a call of transfer_to_NAME. A hand-over needs the forum's lock, which comes before the one that is held here,
-- so the `handoffs` task makes it. Until then the open call keeps the turn live, and the agent starts no other.
create or replace function yoke_private.start_handoff(p_call yoke_private.tool_calls, p_input jsonb) returns void
language plpgsql as $$
begin
  if exists (
    select from yoke_private.tool_calls c
    where c.turn_id = p_call.turn_id and c.kind = 'handoff' and c.status = 'running' and c.id <> p_call.id
  ) then
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', p_call.id, 'isError', true, 'output', 'This call did nothing, because only one agent can take over.'
    )));
    return;
  end if;
  insert into yoke_private.transfers (call_id, tenant_id, turn_id) values (p_call.id, p_call.tenant_id, p_call.turn_id);
  perform yoke_private.wake('handoffs');
end $$;
--! EndIncluded handoffs/start_handoff.sql
--! Included handoffs/due_transfers.sql
-- The transfers whose step has no other call open, and those whose call is over, as after a cancellation.
-- `limit 1` makes the few transfers drive the query.
create or replace view yoke_private.due_transfers as
select q.* from yoke_private.transfers q,
  lateral (select c.status from yoke_private.tool_calls c where c.id = q.call_id limit 1) c
where c.status = 'done'
  or (select t.status = 'waiting' and t.open_calls = 1 from yoke_private.live_turns t where t.id = q.turn_id);
--! EndIncluded handoffs/due_transfers.sql
--! Included handoffs/is_due_handoffs.sql
create or replace function yoke_private.is_due_handoffs(p_worker_id uuid) returns boolean
language plpgsql stable as $$
begin
  return exists (select from yoke_private.due_transfers q where q.retry_at <= yoke_private.now());
end $$;
--! EndIncluded handoffs/is_due_handoffs.sql
--! Included handoffs/handoffs_are_spent.sql
-- Whether agents have handed a forum over 8 times within a day, with nobody but agents posting since the first of them.
-- This ends a cycle, also one that goes through timers.
create or replace function yoke_private.handoffs_are_spent(p_forum_id uuid) returns boolean
language plpgsql stable as $$
declare
  v_after_seq integer := (
    select h.after_seq from yoke_private.handoffs h
    where h.forum_id = p_forum_id and h.call_id is not null and h.created_at > yoke_private.now() - interval '24 hours'
    order by h.created_at desc offset 7 limit 1
  );
begin
  return v_after_seq is not null and not exists (
    select from yoke.messages m
    where m.conversation_id = p_forum_id and m.seq > v_after_seq and m.type in ('message', 'reply')
      and (select a.is_agent from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id)) is not true
  );
end $$;
--! EndIncluded handoffs/handoffs_are_spent.sql
--! Included handoffs/has_model.sql
-- Whether an agent has a model, in its stored config or in the file of a worker on record.
create or replace function yoke_private.has_model(p_actor_id uuid) returns boolean
language plpgsql stable as $$
begin
  return (
    select yoke_private.stored_setting(i, settings, 'model') is not null
      or coalesce(yoke_private.file_entry(settings, i.name) -> 'hasModel' = 'true', false)
    from yoke.actor_instances i, yoke_private.tenant_settings(i.tenant_id) settings where i.actor_id = p_actor_id
  );
end $$;
--! EndIncluded handoffs/has_model.sql
--! Included handoffs/transfer_finish.sql
-- Makes the hand-over that a due transfer asks for, or gives its call an error result. False if that has to wait.
create or replace function yoke_private.transfer_finish(p_call_id uuid) returns boolean
language plpgsql as $$
declare
  v_call yoke_private.tool_calls := (select c from yoke_private.tool_calls c where c.id = p_call_id);
  v_join yoke_private.joins := (select j from yoke_private.join_by_id(v_call.join_id) j);
  v_to_actor_id uuid;
  v_refusal text;
begin
  if v_call.status = 'done' then
    return true;
  end if;
  -- Leaving would withhold the text that egress has yet to forward. Nor should egress find the forum locked.
  if exists (
    select from yoke_private.outbox_of('egress', v_join.tenant_id) o
    where o.join_id = v_join.id and o.message_id is not null
  ) then
    return false;
  end if;
  perform yoke_private.lock_forum(v_join.tenant_id, v_join.forum_id);
  v_call := yoke_private.lock_call(v_call.tenant_id, v_call.id);
  if v_call.status = 'done' then
    return true;
  end if;

  v_to_actor_id := yoke_private.agent_by_name(v_call.tenant_id, substr(v_call.name, length('transfer_to_') + 1));
  v_refusal := coalesce(
    yoke_private.handoff_refusal(v_join.tenant_id, v_join.forum_id, v_to_actor_id),
    case
      when not yoke_private.has_model(v_to_actor_id) then 'the agent that is to take over has no model'
      when yoke_private.handoffs_are_spent(v_join.forum_id)
        then 'agents have passed this conversation on too many times since a person last wrote'
    end
  );
  if v_refusal is null then
    perform yoke_private.handoff_make(p, v_to_actor_id, yoke_private.call_input(v_call, m.body) ->> 'note', v_call)
    from yoke.participants p, yoke_private.message_by_id(v_call.message_id) m where p.id = v_join.forum_participant_id;
  else
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', v_call.id, 'isError', true,
      'output', format('Nothing was handed over, because %s. Carry on yourself.', v_refusal)
    )));
  end if;
  return true;
end $$;
--! EndIncluded handoffs/transfer_finish.sql
--! Included handoffs/transfers_run.sql
-- Tries a few of the due transfers, and says how many it tried and how many are over. It comes to hold several forums,
-- in no order, so it hardly waits for one. A transfer that must wait goes to the back of the queue.
create or replace function yoke_private.transfers_run(out tried integer, out ended integer)
language plpgsql set lock_timeout = '10ms' as $$
declare
  v_call_id uuid;
  v_is_over boolean;
  v_error text;
begin
  select 0, 0 into tried, ended;
  for v_call_id in
    select q.call_id
    from (select * from yoke_private.due_transfers q where q.retry_at <= yoke_private.now() order by q.retry_at) due,
      lateral (select * from yoke_private.transfers q where q.call_id = due.call_id for update skip locked) q
    limit 10
  loop
    select tried + 1, false, null into tried, v_is_over, v_error;
    begin
      v_is_over := yoke_private.transfer_finish(v_call_id);
    exception
      when lock_not_available then
        null;
      when others then
        v_error := sqlerrm;
    end;

    if v_is_over then
      ended := ended + 1;
      delete from yoke_private.transfers q where q.call_id = v_call_id;
    else
      update yoke_private.transfers q set
        error = v_error,
        retry_at = yoke_private.clock() + case when v_error is null then interval '0' else interval '5 seconds' end
      where q.call_id = v_call_id;
    end if;
  end loop;
end $$;

call yoke_private.pin_plans('yoke_private.transfers_run');
--! EndIncluded handoffs/transfers_run.sql
--! Included handoffs/explain_handoff.sql
-- The hand-over that gave a turn's input to another agent, or why the one that it asked for has not been made.
create or replace function yoke_private.explain_handoff(p_turn_id uuid, p_join yoke_private.joins)
returns setof yoke_private.finding
language sql stable as $$
  select h.created_at, 'handed_over', format(
    '%s handed the conversation over to %s, which was given this turn''s input to answer.',
    case when h.call_id is null then 'agent_handoff' else 'The agent' end,
    (select i.name from yoke.actor_instances i where i.actor_id = yoke_private.actor_of(h.to_participant_id))
  ), p_turn_id, h.to_participant_id
  from yoke_private.handoffs h where h.forum_id = p_join.forum_id and p_turn_id = any (h.turn_ids)
  union all
  select q.created_at, 'queued', coalesce(
    'The hand-over failed, and will be tried again: ' || q.error,
    'The hand-over is made once the step''s other calls have results, its text is forwarded and the forum is free.'
  ), p_turn_id, null
  from yoke_private.tool_calls c join yoke_private.transfers q on q.call_id = c.id
  where c.turn_id = p_turn_id and c.status <> 'done'
$$;
--! EndIncluded handoffs/explain_handoff.sql
--! Included workers/pending_work.sql
create or replace view yoke_private.pending_work as
select o.tenant_id, o.stage, o.created_at, o.error is not null as set_aside from yoke_private.outbox o
union all
select t.tenant_id, 'processor', t.created_at, false from yoke_private.live_turns t where t.status <> 'waiting'
union all
select q.tenant_id, 'delegations', q.created_at, q.error is not null from yoke_private.due_delegations q
union all
select q.tenant_id, 'handoffs', q.created_at, q.error is not null from yoke_private.due_transfers q
union all
select e.tenant_id, 'subscription:' || s.name, (e.event).created_at, false
from yoke_private.unpulled_events e join yoke_private.subscriptions s on s.id = e.subscription_id
union all
select d.tenant_id, 'delivery:' || s.name, d.queued_at, d.failures > 0
from yoke_private.deliveries d join yoke_private.subscriptions s on s.id = d.subscription_id
where d.finished_at is null;
--! EndIncluded workers/pending_work.sql
--! Included workers/turns_recover.sql
-- Frees the running turns that nobody works on: those of workers that are gone, and those that this worker
-- does not know it has, because the answer to its claim was lost.
create or replace function yoke_private.turns_recover(p_worker_id uuid, p_held uuid[]) returns void
language plpgsql as $$
declare
  v_turn record;
begin
  for v_turn in
    select t.id, t.fence, t.monologue_id, t.worker_id <> p_worker_id as crashed,
      count(*) filter (where t.crashes > 0) over (partition by t.worker_id)::integer as suspects
    from yoke_private.live_turns t
    where t.id = any (array(
      select r.id from yoke_private.live_turns r
      where r.status = 'running' and r.worker_id = p_worker_id
        and r.claimed_at < yoke_private.now() - interval '5 seconds'
      -- p_held may still name turns that have since gone to another worker, so it speaks only for this one's.
      except select unnest(p_held)
      union all
      select r.id from yoke_private.live_turns r
      where r.status = 'running' and r.worker_id <> all (array(select w.id from yoke_private.workers w))
        -- A worker that was given up and has come back may claim just before its heartbeat registers it again.
        and r.claimed_at < yoke_private.now() - interval '2 seconds'
    )) and t.worker_id is not null
  loop
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    perform case
      when v_turn.crashed then yoke_private.turn_suspect(t, v_turn.suspects)
      else yoke_private.turn_release(t.id, 'queued')
    end
    from yoke_private.live_turns t
    where t.id = v_turn.id and t.fence = v_turn.fence and t.monologue_id = v_turn.monologue_id;
  end loop;
end $$;
--! EndIncluded workers/turns_recover.sql
--! Included workers/worker_heartbeat.sql
-- Says that a worker lives, recovers from those that do not, and polls. p_worker describes the worker, with the
-- `tasks` it runs and the `turns` it holds. `lost` lists those turns that were cancelled or taken from it.
create or replace function yoke_private.worker_heartbeat(
  p_worker jsonb, out due text[], out lost jsonb, out migration text, out epoch text
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_worker yoke_private.workers;
begin
  -- Nothing here is missed if a crash loses it.
  perform set_config('synchronous_commit', 'off', true);
  perform yoke_private.clock_follow((p_worker ->> 'id')::uuid);
  insert into yoke_private.workers as w (
    id, job_pool, hostname, pid, concurrency, listening, has_listened, steady_since, profile, agents, only_tenant_id,
    is_stalled, reviewed_agents, tools
  )
  select p.id, p."jobPool", p.hostname, p.pid, p.concurrency, p.listening, p.listening,
    case when p."afterGap" then yoke_private.now() else '-infinity' end,
    coalesce(p.profile, ''), coalesce(p.agents, '{}'), p."onlyTenantId", p."isStalled" is true,
    coalesce(p."reviewedAgents", '{}'), coalesce(p.tools, '{}')
  from jsonb_to_record(p_worker) p (
    id uuid, "jobPool" text, hostname text, pid integer, concurrency integer, listening boolean, "afterGap" boolean,
    profile text, agents jsonb, "onlyTenantId" text, "isStalled" boolean, "reviewedAgents" text[], tools text[]
  )
  on conflict (id) do update set
    seen_at = yoke_private.now(), job_pool = excluded.job_pool, listening = excluded.listening,
    has_listened = w.has_listened or excluded.listening, is_stalled = excluded.is_stalled,
    -- A heartbeat that was held up on its way does not know that it comes after a gap.
    steady_since = case
      when w.seen_at < yoke_private.now() - interval '3 seconds' then yoke_private.now()
      else greatest(w.steady_since, excluded.steady_since)
    end
  returning w.* into v_worker;

  -- Its own gap does not excuse anyone's silence if another worker was being heard all through it.
  if v_worker.steady_since = yoke_private.now() then
    update yoke_private.workers w set steady_since = (
      select min(o.steady_since) from yoke_private.workers o where o.seen_at > yoke_private.now() - interval '1 second'
    )
    where w.id = v_worker.id returning w.* into v_worker;
  end if;

  -- With nobody to take over, it may as well keep what it has done.
  if v_worker.is_stalled then
    perform yoke_private.work_surrender(v_worker.id) where exists (
      select from yoke_private.workers w
      where not w.is_stalled and w.seen_at > yoke_private.now() - interval '3 seconds'
    );
  end if;

  select coalesce(jsonb_agg(held), '[]') into lost from jsonb_array_elements(p_worker -> 'turns') held
  where (held -> 'fence')::integer
    is distinct from (select t.fence from yoke_private.live_turns t where t.id = (held ->> 'turnId')::uuid);

  perform yoke_private.workers_reap(greatest(v_worker.steady_since, yoke_private.up_since()));
  perform yoke_private.turns_recover(
    v_worker.id, array(select (held ->> 'turnId')::uuid from jsonb_array_elements(p_worker -> 'turns') held)
  );
  perform yoke_private.jobs_recover(v_worker.job_pool, p_worker -> 'tasks');
  due := yoke_private.due_tasks(v_worker.id);
  migration := (select max(m.name) from yoke.migrations m);
  epoch := yoke_private.epoch();
end $$;

call yoke_private.pin_plans('yoke_private.worker_heartbeat');
--! EndIncluded workers/worker_heartbeat.sql
--! Included workers/workers_reap.sql
-- Gives up workers that have been silent for 10 seconds, or for 3 if their listening connection has closed too.
-- Silence counts only from p_since: until then, perhaps no worker could reach the database.
create or replace function yoke_private.workers_reap(p_since timestamptz) returns void
language plpgsql as $$
declare
  v_worker yoke_private.workers;
begin
  for v_worker in
    select w.* from yoke_private.workers w
    where case
      when greatest(w.seen_at, p_since) > yoke_private.now() - interval '3 seconds' then false
      when greatest(w.seen_at, p_since) < yoke_private.now() - interval '10 seconds' then true
      else w.has_listened
        and not exists (select from pg_stat_activity a where a.application_name = 'yoke listener ' || w.id)
    end
  loop
    perform from yoke_private.workers w where w.id = v_worker.id and w.seen_at = v_worker.seen_at
    for update skip locked;
    if found then
      perform yoke_private.worker_remove(v_worker.id);
      perform yoke_private.worker_disconnect(v_worker, interval '0');
    else
      -- Its own heartbeat may hold the row, cut off just before the commit. One that has just begun is left alone.
      perform yoke_private.worker_disconnect(v_worker, interval '5 seconds');
    end if;
  end loop;
end $$;
--! EndIncluded workers/workers_reap.sql
--! Included configs/config_schema.sql
-- Written by `npm run generate`, from the zod schemas of an agent's settings. Do not edit.
create or replace function yoke_private.config_schema() returns jsonb
language sql immutable
return '{"type": "object", "additionalProperties": false, "properties": {
  "agents": {"type": "array", "maxItems": 100, "items": {"type": "string", "pattern": "^[\\w-]{1,60}$",
    "mismatch": "a sub-agent''s name must be 1 to 60 letters, digits, _ or -"}},
  "contextTokens": {"type": "integer", "minimum": 1, "maximum": 2147483647},
  "cutOffNotice": {"type": "string", "maxLength": 200, "pattern": "\\S", "mismatch": "must not be blank"},
  "failureNotice": {"anyOf": [{"type": "string", "maxLength": 10000, "pattern": "\\S",
    "mismatch": "must not be blank: use null for no notice"}, {"type": "null"}]},
  "forward": {"type": "string", "enum": ["all", "final", "held", "none"]},
  "handoffs": {"type": "array", "maxItems": 100, "items": {"type": "string", "pattern": "^[\\w-]{1,52}$",
    "mismatch": "an agent''s name here must be 1 to 52 letters, digits, _ or -"}},
  "holdTimeoutMs": {"type": "integer", "minimum": 1, "maximum": 315360000000},
  "instructions": {"type": "string"},
  "knowledge": {"type": "array", "maxItems": 100, "items": {"type": "string", "minLength": 1, "maxLength": 255}},
  "maxAttempts": {"type": "integer", "minimum": 1, "maximum": 2147483647},
  "maxChainTurns": {"anyOf": [{"type": "integer", "minimum": 1, "maximum": 2147483647}, {"type": "number",
    "enum": [0]}]},
  "maxCostPerDay": {"anyOf": [{"type": "number", "minimum": 0}, {"type": "null"}]},
  "maxOutputTokens": {"type": "integer", "minimum": 1, "maximum": 2147483647},
  "maxSteps": {"type": "integer", "minimum": 1, "maximum": 2147483647},
  "maxTokensPerDay": {"anyOf": [{"type": "integer", "minimum": 0, "maximum": 9007199254740991}, {
    "type": "null"}]},
  "memory": {"type": "boolean"},
  "model": {"anyOf": [{"type": "string", "minLength": 1,
    "pattern": "^(demo|(anthropic|openai|google|openai-compatible):\\S+)$",
    "mismatch": "must be \"demo\", or start with anthropic: or openai: or google: or openai-compatible:"}, {
    "type": "array", "minItems": 1, "maxItems": 10, "items": {"type": "string", "minLength": 1,
    "pattern": "^(demo|(anthropic|openai|google|openai-compatible):\\S+)$",
    "mismatch": "must be \"demo\", or start with anthropic: or openai: or google: or openai-compatible:"}}]},
  "modelTimeoutMs": {"type": "integer", "minimum": 1, "maximum": 2147483647},
  "output": {"anyOf": [{"type": "object", "maxSchemaLength": 50000}, {"type": "null"}]},
  "prepare": {"not": {}},
  "providerOptions": {"type": "object", "additionalProperties": false, "properties": {"anthropic": {
    "type": "object", "additionalProperties": false, "properties": {"thinking": {"type": "object",
    "additionalProperties": false, "properties": {"type": {"type": "string", "pattern": "^[A-Za-z_]{1,20}$",
    "mismatch": "must be one word"}, "budgetTokens": {"type": "integer", "minimum": 1, "maximum": 2147483647},
    "display": {"type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}}},
    "effort": {"type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"},
    "disableParallelToolUse": {"type": "boolean"}}}, "openai": {"type": "object",
    "additionalProperties": false, "properties": {"reasoningEffort": {"type": "string",
    "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "textVerbosity": {"type": "string",
    "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "reasoningSummary": {"type": "string",
    "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "parallelToolCalls": {"type": "boolean"}}},
    "azure": {"type": "object", "additionalProperties": false, "properties": {"reasoningEffort": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "textVerbosity": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "reasoningSummary": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "parallelToolCalls": {
    "type": "boolean"}}}, "google": {"type": "object", "additionalProperties": false, "properties": {
    "thinkingConfig": {"type": "object", "additionalProperties": false, "properties": {"thinkingLevel": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "thinkingBudget": {
    "type": "integer", "minimum": -1, "maximum": 9007199254740991}, "includeThoughts": {"type": "boolean"}}}}},
    "openaiCompatible": {"type": "object", "additionalProperties": false, "properties": {"reasoningEffort": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "textVerbosity": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}}}, "bedrock": {
    "type": "object", "additionalProperties": false, "properties": {"reasoningConfig": {"type": "object",
    "additionalProperties": false, "properties": {"type": {"type": "string", "pattern": "^[A-Za-z_]{1,20}$",
    "mismatch": "must be one word"}, "budgetTokens": {"type": "integer", "minimum": 1, "maximum": 2147483647},
    "maxReasoningEffort": {"type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}}}}},
    "openrouter": {"type": "object", "additionalProperties": false, "properties": {"reasoning": {
    "type": "object", "additionalProperties": false, "properties": {"effort": {"type": "string",
    "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "max_tokens": {"type": "integer",
    "minimum": 1, "maximum": 2147483647}}}}}}},
  "respond": {"type": "string", "enum": ["always", "mention"]},
  "retryForMs": {"anyOf": [{"type": "integer", "minimum": 1, "maximum": 2147483647}, {"type": "number",
    "enum": [0]}]},
  "review": {"not": {}},
  "temperature": {"type": "number", "minimum": 0, "maximum": 2},
  "tools": {"type": "array", "items": {"type": "string", "pattern": "^[\\w-]{1,64}$",
    "mismatch": "a tool''s name must be 1 to 64 letters, digits, _ or -"}},
  "turnPer": {"type": "string", "enum": ["conversation", "author"]}
}}'::jsonb;
--! EndIncluded configs/config_schema.sql
--! Included configs/setting_wanted.sql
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
--! EndIncluded configs/setting_wanted.sql
--! Included configs/setting_fault.sql
-- What is wrong with a value at p_path, going by its part of config_schema, or null.
create or replace function yoke_private.setting_fault(p_schema jsonb, p_value jsonb, p_path text) returns text
language plpgsql immutable as $$
declare
  v_kind text := jsonb_typeof(p_value);
  v_text text := case when v_kind = 'string' then p_value #>> '{}' end;
  v_size numeric := case v_kind
    when 'number' then p_value::numeric when 'string' then length(v_text) when 'array' then jsonb_array_length(p_value)
  end;
  v_part record;
  v_fault text;
begin
  -- 1. The value as a whole.
  if p_schema ? 'not' then
    return p_path || ' can be given only in the config file';
  elsif p_schema ? 'anyOf' then
    for v_part in select o.value from jsonb_array_elements(p_schema -> 'anyOf') o loop
      if yoke_private.setting_fault(v_part.value, p_value, p_path) is null then
        return null;
      elsif v_part.value ->> 'type' = v_kind and v_kind <> 'number' then
        v_fault := yoke_private.setting_fault(v_part.value, p_value, p_path);
      end if;
    end loop;
    return coalesce(v_fault, p_path || ' must be ' || yoke_private.setting_wanted(p_schema));
  elsif v_kind <> replace(p_schema ->> 'type', 'integer', 'number')
    or (p_schema ->> 'type' = 'integer' and v_size <> trunc(v_size))
    or not p_schema -> 'enum' @> jsonb_build_array(p_value)
    or v_size < coalesce(p_schema -> 'minimum', p_schema -> 'minLength', p_schema -> 'minItems')::numeric
    or v_size > coalesce(p_schema -> 'maximum', p_schema -> 'maxLength', p_schema -> 'maxItems')::numeric
  then
    return p_path || ' must be ' || yoke_private.setting_wanted(p_schema);
  elsif v_text collate "C" !~ (p_schema ->> 'pattern') then
    return p_path || ': ' || coalesce(p_schema ->> 'mismatch', 'must match ' || (p_schema ->> 'pattern'));
  elsif p_schema ? 'maxSchemaLength' then
    -- The value is a JSON Schema. The worker measures it without the spaces that PostgreSQL adds.
    if length(replace(p_value::text, ' ', '')) > (p_schema -> 'maxSchemaLength')::integer then
      return format('%s must not be longer than %s characters', p_path, p_schema -> 'maxSchemaLength');
    end if;
    -- Following a chain of references takes the square of its length, so a long one is left to the worker.
    return case when regexp_count(p_value::text, '"\$ref"') <= 100
      then p_path || ' ' || yoke_private.schema_fault(p_value)
    end;
  end if;

  -- 2. Its items or fields.
  if v_kind = 'array' and p_schema ? 'items' then
    for i in 0 .. v_size::integer - 1 loop
      v_fault := yoke_private.setting_fault(p_schema -> 'items', p_value -> i, format('%s[%s]', p_path, i));
      exit when v_fault is not null;
    end loop;
  elsif v_kind = 'object' then
    for v_part in
      select f.value, p_path || '.' || left(f.key, 100) as path,
        coalesce(p_schema -> 'properties' -> f.key, p_schema -> 'additionalProperties', '{}') as schema
      from jsonb_each(p_value) f
    loop
      v_fault := case when v_part.schema = 'false'
        then v_part.path || ' is not a setting of a stored config: remove it or correct its spelling'
        else yoke_private.setting_fault(v_part.schema, v_part.value, v_part.path)
      end;
      exit when v_fault is not null;
    end loop;
    v_fault := coalesce(v_fault, (
      select format('%s.%s is required', p_path, min(r.key))
      from jsonb_array_elements_text(p_schema -> 'required') r (key) where not p_value ? r.key having count(*) > 0
    ));
  end if;
  return v_fault;
end $$;
--! EndIncluded configs/setting_fault.sql
--! Included configs/check_config.sql
-- Refuses a stored config that is known to be wrong. The database knows a config file only while its worker runs.
create or replace function yoke_private.check_config(p_tenant_id text, p_name text, p_config jsonb) returns jsonb
language plpgsql stable as $$
declare
  v_fault text := yoke_private.setting_fault(
    yoke_private.config_schema(), yoke_private.check_object('config', p_config), 'config'
  );
begin
  if v_fault is null then
    with fleet as (
      select w.agents, w.tools from yoke_private.workers w
      where coalesce(w.only_tenant_id, p_tenant_id) = p_tenant_id
        and w.seen_at > yoke_private.now() - interval '10 seconds'
    )
    select coalesce(
      (
        select format('config.%s is locked by the config file: leave it out', f.key)
        from fleet w, jsonb_object_keys(p_config) f (key)
        where yoke_private.file_entry(w.agents, p_name) -> 'locked' ? f.key limit 1
      ),
      (
        select format(
          'config.tools lists the unknown tool "%s": first call tool_define, or start a worker whose file has it',
          unknown.name
        )
        from (
          select jsonb_array_elements_text(p_config -> 'tools')
          except select unnest(w.tools) from fleet w
          except select t.name from yoke_private.tools_for(p_tenant_id) t
        ) unknown (name)
        where exists (select from fleet) order by unknown.name limit 1
      )
    ) into v_fault;
  end if;
  if v_fault is not null then
    raise exception '%', v_fault using errcode = 'YK400';
  end if;
  return p_config;
end $$;
--! EndIncluded configs/check_config.sql
--! Included deploys/tenant_settings.sql
-- recorded_settings, over those of the workers that serve this tenant alone.
create or replace function yoke_private.tenant_settings(p_tenant_id text) returns jsonb
language plpgsql stable as $$
begin
  return coalesce((
    select jsonb_object_agg(entry.key, entry.value order by w.started_at)
    from yoke_private.workers w, jsonb_each(w.agents) entry where w.only_tenant_id = p_tenant_id
  ), '{}') || yoke_private.recorded_settings();
end $$;
--! EndIncluded deploys/tenant_settings.sql
--! Included deploys/turn_keep_first_author.sql
-- Applies `turnPer: "author"` late, to a turn that has taken no step: it gives back all but its first asker's input.
create or replace function yoke_private.turn_keep_first_author(p_turn_id uuid, p_monologue_id uuid) returns void
language plpgsql as $$
declare
  v_first_asker_id uuid := (
    select yoke_private.asker(m.body, m.trace) from yoke.messages m
    where m.conversation_id = p_monologue_id and m.turn_id = p_turn_id and m.gate = 'answer' order by m.seq limit 1
  );
begin
  update yoke.messages m set
    trace = m.trace || '{"ownTurn": true}',
    turn_id = case when yoke_private.asker(m.body, m.trace) is not distinct from v_first_asker_id then m.turn_id end
  where m.conversation_id = p_monologue_id and m.gate = 'answer' and coalesce(m.turn_id, p_turn_id) = p_turn_id;
end $$;
--! EndIncluded deploys/turn_keep_first_author.sql
--! Included deploys/apply_regate.sql
-- Decides again on the input that was stored before any worker knew its agent. A turn that thereby loses all its input
-- should never have started, and ends without a trace.
create or replace function yoke_private.apply_regate(p_changes jsonb) returns void
language plpgsql as $$
declare
  v record;
begin
  for v in
    select t.id, t.monologue_id, t.steps, c.settings,
      (select i from yoke.actor_instances i where i.actor_id = j.actor_id) as agent,
      (select p.metadata from yoke.participants p where p.id = j.forum_participant_id) as stint
    from jsonb_populate_recordset(null::yoke_private.regate_change, p_changes) c,
      yoke_private.live_turn_by_id(c."turnId") t, yoke_private.join_by_id(t.join_id) j
  loop
    update yoke.messages m set trace = m.trace - 'gateGuessed', (gate, turn_id) = (
      select coalesce(g.gate, m.gate), case when coalesce(g.gate, 'answer') = 'answer' then m.turn_id end
      from (select (
        select yoke_private.gate(
          source, m.trace @> '{"authorKind": "agent"}', v.agent,
          case when m.trace ? 'staff' then '{"respond": "mention"}' else v.stint end,
          jsonb_build_object((v.agent).name, v.settings)
        )
        from yoke_private.input_origin(m) source
        where m.gate = 'answer' and coalesce(m.turn_id, v.id) = v.id and not source.in_monologue
      ) as gate) g
    )
    where m.conversation_id = v.monologue_id and m.trace ? 'gateGuessed';
    if v.steps = 0 and v.settings ->> 'turnPer' = 'author' then
      perform yoke_private.turn_keep_first_author(v.id, v.monologue_id);
    end if;
    update yoke.conversations c set erasures = c.erasures + 1 where c.id = v.monologue_id;

    -- Before its first step, all of a turn's input is still in this monologue.
    update yoke_private.live_turns t set (requester_actor_id, only_chores) = (
      select case when count(distinct input.asker_id) = 1 and every(input.asker_id is not null)
        then min(input.asker_id::text)::uuid end, count(*) = 0
      from yoke.messages m, yoke_private.asker(m.body, m.trace) input (asker_id)
      where m.conversation_id = v.monologue_id and m.turn_id = v.id and m.gate = 'answer'
    )
    where t.id = v.id and v.steps = 0;
    perform yoke_private.chore_finish(v.id, null);
  end loop;
end $$;
--! EndIncluded deploys/apply_regate.sql
--! Included documents/tables.sql
create table yoke_private.documents (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  collection text not null,
  key text not null,
  title text not null,
  url text,
  size_bytes integer not null,
  body_sha256 bytea not null,
  created_at timestamptz not null default yoke_private.now(),
  updated_at timestamptz not null default yoke_private.now(),
  primary key (id, tenant_id),
  constraint documents_key unique (tenant_id, collection, key)
);
-- For pages. The condition keeps a lookup by key from choosing these, as it would if planned while the table is empty.
create index documents_of_tenant on yoke_private.documents (tenant_id, id) where id is not null;
create index documents_of_collection on yoke_private.documents (tenant_id, collection, id) where id is not null;

-- Only `ordinal` ever changes, so whatever is made from a passage holds for as long as its row is there.
-- A search reads many rows, which is why they are not compressed.
create table yoke_private.passages (
  id uuid not null default yoke_private.new_id(),
  tenant_id text not null,
  document_id uuid not null,
  -- Of its collection, key, title, headings and text.
  fingerprint bigint not null,
  ordinal integer not null,
  -- The fingerprints of its words, each with its tenant and collection, and how much each counts here.
  terms bigint[] not null,
  weights smallint[] not null,
  headings text[] not null,
  text text not null,
  primary key (id, tenant_id),
  unique (fingerprint, tenant_id),
  foreign key (document_id, tenant_id) references yoke_private.documents on delete cascade
) with (toast_tuple_target = 8160);
create index passages_of_document on yoke_private.passages (document_id);

-- The passages that have each term. Unlike a GIN index, it can be read in part, so a very common word costs no more
-- than a fairly common one. Nothing is counted in a shared row, so writers of different documents never wait.
create table yoke_private.postings (
  term bigint not null,
  fingerprint bigint not null,
  tier smallint not null,
  weight smallint not null,
  primary key (term, tier, fingerprint) include (weight)
);
--! EndIncluded documents/tables.sql
--! Included documents/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.documents',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

-- Its rows are found through their documents, whose deletion takes them along.
call yoke_private.declare_table(
  'yoke_private.passages',
  p_on_erase => 'keep', p_on_forum_delete => 'keep',
  p_on_tenant_delete => $$
    delete from yoke_private.documents d where d.tenant_id = scope.tenant_id;
  $$,
  p_export => 't.document_id in (select d.id from yoke_private.documents d where d.tenant_id = $1)'
);

-- postings_follow adds and deletes its rows with their passages.
call yoke_private.declare_table(
  'yoke_private.postings',
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'keep', p_export => 'none'
);
--! EndIncluded documents/table_rules.sql
--! Included documents/documents.sql
create or replace view yoke.documents as
select d.id, d.tenant_id, d.collection, d.key, d.title, d.url, d.size_bytes, d.created_at, d.updated_at
from yoke_private.documents d;

comment on view yoke.documents is 'The articles that document_put has stored. Their text is in yoke.passages.';
comment on column yoke.documents.updated_at is 'When its title, body or url last changed.';
call yoke_private.allow('app', 'yoke.documents');
--! EndIncluded documents/documents.sql
--! Included documents/passages.sql
create or replace view yoke.passages as
select p.id, p.tenant_id, p.document_id, d.collection, d.key, d.title, d.url, p.ordinal, p.headings, p.text
from yoke_private.passages p join yoke_private.documents d on d.id = p.document_id and d.tenant_id = p.tenant_id;

comment on view yoke.passages is 'The pieces into which documents are split, and which a search finds.';
comment on column yoke.passages.id is 'Stays the same for as long as its title, headings and text do.';
comment on column yoke.passages.ordinal is 'Its place in its document, from 1.';
comment on column yoke.passages.headings is 'The headings above it, outermost first.';
call yoke_private.allow('app', 'yoke.passages');
--! EndIncluded documents/passages.sql
--! Included documents/check_size.sql
create or replace function yoke_private.check_size(p_label text, p_value text, p_max_bytes integer) returns void
language plpgsql immutable as $$
begin
  if octet_length(p_value) > p_max_bytes then
    raise exception '% is % bytes long; the limit is %', p_label, octet_length(p_value), p_max_bytes
      using errcode = 'YK413';
  end if;
end $$;
--! EndIncluded documents/check_size.sql
--! Included documents/text_blocks.sql
-- The paragraphs of a Markdown or plain text, each with the headings above it. A fenced block of code is one paragraph.
-- `section` rises at each heading. A heading with nothing under it is given as a paragraph, so that no text is lost.
create or replace function yoke_private.text_blocks(p_text text)
returns table (section integer, headings text[], block text)
language plpgsql immutable as $$
declare
  v_line text;
  v_lines text[] := '{}';
  v_fence text;
  v_heading text;
  v_level integer;
  v_by_level text[] := '{}';
  -- The level of the last heading, until something comes under it.
  v_bare_level integer;
begin
  section := 0;
  headings := '{}';
  -- The null at the end closes whatever is open.
  foreach v_line in array
    string_to_array(replace(replace(ltrim(p_text, chr(65279)), E'\r\n', E'\n'), E'\r', E'\n'), E'\n') || null::text
  loop
    -- 1. Say what the line is. Most only add to their paragraph.
    v_line := rtrim(v_line, E' \t\u00a0');
    v_level := null;
    if v_line is null then
      v_level := 0;
    elsif v_fence is not null or v_line ~ '^\s*(```[^`]*$|````|~~~)' then
      v_fence := case
        when v_fence is null then substring(v_line from '`+|~+')
        when ltrim(v_line) ^@ v_fence and ltrim(v_line, ' `~') = '' then null
        else v_fence
      end;
      v_lines := array_append(v_lines, v_line);
      continue;
    elsif v_line ~ '^ {0,3}#{1,6}[ \t]' and length(v_line) <= 200 then
      v_level := length(substring(v_line from '#+'));
      v_heading := regexp_replace(v_line, '^ *#+\s+|\s+#+$', '', 'g');
    elsif v_line ~ '^ {0,3}(==+|--+)$' and cardinality(v_lines) = 1 and length(v_lines[1]) <= 200 then
      v_level := case when v_line ~ '=' then 1 else 2 end;
      v_heading := btrim(v_lines[1]);
      v_lines := '{}';
    elsif v_line <> '' then
      v_lines := array_append(v_lines, v_line);
      continue;
    end if;

    -- 2. It ends a paragraph.
    if v_lines <> '{}' then
      block := rtrim(array_to_string(v_lines, E'\n'), E'\n');
      return next;
      v_lines := '{}';
      v_bare_level := null;
    end if;
    continue when v_level is null;

    -- 3. It ends a section too.
    if v_level <= v_bare_level then
      block := v_by_level[v_bare_level];
      return next;
    end if;
    exit when v_line is null;
    v_by_level := (v_by_level || array_fill(null::text, '{6}'))[: v_level - 1] || v_heading;
    headings := array_remove(v_by_level, null);
    section := section + 1;
    v_bare_level := v_level;
  end loop;
end $$;
--! EndIncluded documents/text_blocks.sql
--! Included documents/text_pieces.sql
-- Cuts a text into pieces of at most so many bytes: after a sentence, or else a line, or else a word.
-- It goes by bytes, since finding the nth character of a text takes as long as reading up to there.
create or replace function yoke_private.text_pieces(p_text text, p_max_bytes integer) returns setof text
language plpgsql immutable as $$
declare
  v_bytes bytea := convert_to(p_text, 'UTF8');
  v_start integer := 0;
  v_end integer;
  v_piece text;
  v_cut text;
  v_pattern text;
begin
  while length(v_bytes) - v_start > p_max_bytes loop
    v_end := v_start + p_max_bytes;
    -- Not within a character.
    while get_byte(v_bytes, v_end) >> 6 = 2 loop
      v_end := v_end - 1;
    end loop;
    v_piece := convert_from(substr(v_bytes, v_start + 1, v_end - v_start), 'UTF8');
    foreach v_pattern in array array['^.*(?:[^0-9][.!?\u061f\u0964]\s|[\u3002\uff01\uff1f])', '^.*\n', '^.*\s'] loop
      v_cut := substring(v_piece from v_pattern);
      if octet_length(v_cut) >= p_max_bytes / 2 then
        v_piece := v_cut;
        exit;
      end if;
    end loop;
    v_start := v_start + octet_length(v_piece);
    return next btrim(v_piece, E' \n');
  end loop;
  return next convert_from(substr(v_bytes, v_start + 1), 'UTF8');
end $$;
--! EndIncluded documents/text_pieces.sql
--! Included documents/text_passages.sql
-- Splits a text into passages of whole paragraphs, none of which crosses a heading.
--
-- Whether a passage ends after a paragraph goes by that paragraph: it is long, or it is one of the third that their
-- hash picks. Filling each passage to the brim would let one edit move every later end, and so replace every later row.
create or replace function yoke_private.text_passages(p_text text) returns table (headings text[], passage text)
language plpgsql immutable as $$
declare
  v_max_bytes constant integer := 1500;
  v_long_bytes constant integer := 400;
  v_next record;
  v_section integer;
  v_has_ended boolean;
begin
  for v_next in
    select b.section, b.headings, p.piece
    from yoke_private.text_blocks(p_text) b, yoke_private.text_pieces(b.block, v_max_bytes) p (piece)
    where p.piece ~ '\S'
  loop
    if v_has_ended or v_next.section <> v_section
      or octet_length(passage) + 2 + octet_length(v_next.piece) > v_max_bytes then
      return next;
      passage := null;
    end if;
    v_section := v_next.section;
    headings := v_next.headings;
    passage := concat_ws(E'\n\n', passage, v_next.piece);
    -- A paragraph that ends in a colon leads into the next.
    v_has_ended := octet_length(passage) >= v_long_bytes and v_next.piece not like '%:'
      and (octet_length(v_next.piece) >= v_long_bytes or hashtext(v_next.piece collate "C") % 3 = 0);
  end loop;
  if passage is not null then
    return next;
  end if;
end $$;
--! EndIncluded documents/text_passages.sql
--! Included documents/fingerprint.sql
-- A number from 0 to 2^63 that stands for some texts. Such numbers are spread evenly, and nobody can aim at another's.
create or replace function yoke_private.fingerprint(variadic p_texts text[]) returns bigint
language sql stable
return ('x' || encode(substr(sha256(convert_to(p_texts::text, 'UTF8')), 1, 8), 'hex'))::bit(64)::bigint
  & 9223372036854775807;
--! EndIncluded documents/fingerprint.sql
--! Included documents/syllable_pairs.sql
-- Each two syllables that stand side by side in what search_split gave. One alone is too common to find a passage by.
create or replace function yoke_private.syllable_pairs(p_split text) returns text[]
language plpgsql immutable as $$
begin
  if octet_length(p_split) = length(p_split) then
    return '{}';
  end if;
  return array(
    select s.pair from (
      select w.syllable || lead(w.syllable) over (order by w.place) from (
        select case when t.word collate "C" ~ yoke_private.search_syllable() then t.word end, t.place
        from string_to_table(p_split, ' ') with ordinality t (word, place)
      ) w (syllable, place)
    ) s (pair)
    where s.pair is not null
  );
end $$;
--! EndIncluded documents/syllable_pairs.sql
--! Included documents/passage_words.sql
-- A passage's words, each with BM25's weight for it in thousandths. A word counts less each time that it is repeated,
-- less in a long passage, and more in the title or a heading. Length is set against a fixed 80 words and not against
-- an average, so that a weight depends on its own passage alone. Every passage has the empty word, which counts them.
create or replace function yoke_private.passage_words(p_title text, p_headings text[], p_text text)
returns table (word text, weight smallint)
language plpgsql immutable rows 80 as $$
declare
  v_text text := btrim(yoke_private.search_split(p_text));
  -- A scrap of a few words must not outrank a heading.
  v_each float8 := 1 / (0.25 + 0.75 * greatest(cardinality(string_to_array(v_text, ' ')), 20) / 80);
begin
  return query
    select w.word, (2200 * sum(field.worth) / (sum(field.worth) + 1.2))::smallint
    from (
      values (v_text, v_each), (yoke_private.search_split(p_title), 2),
        -- A first heading often only repeats the title.
        (yoke_private.search_split(array_to_string(array_remove(p_headings, p_title), ' ')), 3)
    ) field (split, worth),
      unnest(string_to_array(field.split, ' ') || yoke_private.syllable_pairs(field.split)) w (word)
    where w.word <> ''
    group by w.word
    union all
    select '', 0::smallint;
end $$;
--! EndIncluded documents/passage_words.sql
--! Included documents/posting_tier.sql
-- A term's postings are read from tier 0, which has the passages that are most about it, to tier 2.
create or replace function yoke_private.posting_tier(p_weight smallint) returns smallint
language sql immutable
return case when p_weight >= 1550 then 0 when p_weight >= 1200 then 1 else 2 end;
--! EndIncluded documents/posting_tier.sql
--! Included documents/postings_follow.sql
create or replace function yoke_private.postings_follow() returns trigger
language plpgsql as $$
declare
  v_passage record;
begin
  if tg_op = 'INSERT' then
    insert into yoke_private.postings (term, fingerprint, tier, weight)
    select w.term, p.fingerprint, yoke_private.posting_tier(w.weight), w.weight
    from changed p, unnest(p.terms, p.weights) w (term, weight);
  else
    for v_passage in select p.fingerprint, p.terms, p.weights from changed p loop
      -- One lookup for each posting, whatever the statistics say.
      delete from yoke_private.postings where ctid = any (array(
        select (
          select o.ctid from yoke_private.postings o
          where o.term = w.term and o.tier = yoke_private.posting_tier(w.weight)
            and o.fingerprint = v_passage.fingerprint
        )
        from unnest(v_passage.terms, v_passage.weights) w (term, weight)
      ));
    end loop;
  end if;
  return null;
end $$;

call yoke_private.pin_plans('yoke_private.postings_follow');

create or replace trigger postings_add after insert on yoke_private.passages referencing new table as changed
for each statement execute function yoke_private.postings_follow();
create or replace trigger postings_delete after delete on yoke_private.passages referencing old table as changed
for each statement execute function yoke_private.postings_follow();
--! EndIncluded documents/postings_follow.sql
--! Included documents/passages_replace.sql
-- Makes a locked document's passages those of this body. One that is still there keeps its row, and a repeat gets none.
create or replace function yoke_private.passages_replace(p_document yoke_private.documents, p_body text) returns void
language plpgsql as $$
declare
  v_passage record;
  v_fingerprint bigint;
  v_kept bigint[] := '{}';
  v_count integer;
begin
  for v_passage in select p.*, count(*) over () as total from yoke_private.text_passages(p_body) p loop
    if v_passage.total > 5000 then
      raise exception 'body has % passages; the limit is 5000', v_passage.total using errcode = 'YK413';
    end if;
    v_fingerprint := yoke_private.fingerprint(
      variadic array[p_document.collection, p_document.key, p_document.title, v_passage.passage] || v_passage.headings
    );
    continue when v_fingerprint = any (v_kept);
    v_kept := array_append(v_kept, v_fingerprint);
    v_count := cardinality(v_kept);

    if exists (
      select from yoke_private.passages p where p.fingerprint = v_fingerprint and p.tenant_id = p_document.tenant_id
    ) then
      update yoke_private.passages p set ordinal = v_count
      where p.fingerprint = v_fingerprint and p.tenant_id = p_document.tenant_id and p.ordinal <> v_count;
    else
      insert into yoke_private.passages (tenant_id, document_id, fingerprint, ordinal, headings, text, terms, weights)
      select p_document.tenant_id, p_document.id, v_fingerprint, v_count, v_passage.headings, v_passage.passage,
        array_agg(yoke_private.fingerprint(p_document.tenant_id, p_document.collection, w.word)), array_agg(w.weight)
      from yoke_private.passage_words(p_document.title, v_passage.headings, v_passage.passage) w;
    end if;
  end loop;
  delete from yoke_private.passages p where p.document_id = p_document.id and p.fingerprint <> all (v_kept);
end $$;
--! EndIncluded documents/passages_replace.sql
--! Included documents/document_put.sql
create or replace function yoke.document_put(
  tenant_id text, collection text, key text, title text, body text, url text default null
) returns setof yoke.documents rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_document yoke_private.documents;
begin
  -- A trigger passes on whatever its row holds, and an article without a title or a body is no reason to fail.
  title := coalesce(title, '');
  body := coalesce(body, '');
  url := nullif(url, '');
  perform yoke_private.check_name('tenant_id', tenant_id), yoke_private.check_name('collection', collection),
    yoke_private.check_name('key', key), yoke_private.check_size('title', title, 1000),
    yoke_private.check_size('body', body, 1048576), yoke_private.check_size('url', url, 2048);

  -- This locks the row even if it changes nothing, so two puts of one document take turns.
  insert into yoke_private.documents as d (tenant_id, collection, key, title, url, size_bytes, body_sha256)
  values (tenant_id, collection, key, title, url, octet_length(body), sha256(convert_to(body, 'UTF8')))
  on conflict on constraint documents_key do update set
    title = excluded.title, url = excluded.url, size_bytes = excluded.size_bytes, body_sha256 = excluded.body_sha256,
    updated_at = excluded.updated_at
  where (d.title, d.url, d.body_sha256) is distinct from (excluded.title, excluded.url, excluded.body_sha256)
  returning d.* into v_document;
  if found then
    perform yoke_private.passages_replace(v_document, case when body ~ '\S' then body else title end);
  end if;
  return query
    select * from yoke.documents d where d.tenant_id = tenant_id and d.collection = collection and d.key = key;
end $$;

comment on function yoke.document_put is
  'Stores Markdown or plain text as passages, in place of any document that has this collection and key.';
call yoke_private.allow('app', 'yoke.document_put');
call yoke_private.pin_plans('yoke.document_put');
--! EndIncluded documents/document_put.sql
--! Included documents/document_delete.sql
create or replace function yoke.document_delete(tenant_id text, collection text, key text) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  perform yoke_private.check_name('tenant_id', tenant_id), yoke_private.check_name('collection', collection),
    yoke_private.check_name('key', key);
  delete from yoke_private.documents d where d.tenant_id = tenant_id and d.collection = collection and d.key = key;
  return found;
end $$;

comment on function yoke.document_delete is
  'Deletes a document with its passages, and says whether there was one. Citations of it stay.';
call yoke_private.allow('app', 'yoke.document_delete');
call yoke_private.pin_plans('yoke.document_delete');
--! EndIncluded documents/document_delete.sql
--! Included documents/document_list.sql
create or replace function yoke.document_list(
  tenant_id text, collection text default null, after_id uuid default null, max_rows integer default 100
) returns setof yoke.documents
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  after_id := yoke_private.page_after(after_id);
  max_rows := yoke_private.check_page(max_rows);
  if collection is null then
    return query select * from yoke.documents d where d.tenant_id = tenant_id and d.id > after_id
      order by d.id limit max_rows;
  else
    return query select * from yoke.documents d
      where d.tenant_id = tenant_id and d.collection = collection and d.id > after_id order by d.id limit max_rows;
  end if;
end $$;

comment on function yoke.document_list is 'A page of a tenant''s or a collection''s documents, oldest first.';
call yoke_private.allow('app', 'yoke.document_list');
call yoke_private.pin_plans('yoke.document_list');
--! EndIncluded documents/document_list.sql
--! Included documents/searched_collections.sql
-- The collections that a search names, each once, or else all of the tenant's.
create or replace function yoke_private.searched_collections(p_tenant_id text, p_named text[]) returns text[]
language plpgsql stable as $$
declare
  v_collections text[] := coalesce(p_named, array(
    -- One step in the index for each collection, however many documents it has.
    with recursive walk (collection) as (
      select ''
      union all
      select next.collection from walk w, lateral (
        select d.collection from yoke_private.documents d
        where d.tenant_id = p_tenant_id and d.collection > w.collection order by d.collection limit 1
      ) next
    )
    select w.collection from walk w offset 1 limit 1001
  ));
begin
  if cardinality(v_collections) > 1000 then
    raise exception 'a search may cover at most 1000 collections: name those that it needs' using errcode = 'YK413';
  end if;
  return array(select distinct yoke_private.check_name('a collection', c) from unnest(v_collections) c);
end $$;
--! EndIncluded documents/searched_collections.sql
--! Included documents/passage_count.sql
-- How many passages have any of these terms. Up to 64 are counted. Fingerprints are spread evenly, so beyond that the
-- 64th lowest says how densely they lie, to within about an eighth.
create or replace function yoke_private.passage_count(p_terms bigint[]) returns float8
language plpgsql stable as $$
begin
  return (
    select case when count(*) < 64 then count(*) else greatest(64, 63 * 2 ^ 63 / max(lowest.fingerprint)) end
    from (
      select distinct p.fingerprint
      from unnest(p_terms) t (term), generate_series(0, 2) r (tier), lateral (
        select p.fingerprint from yoke_private.postings p where p.term = t.term and p.tier = r.tier
        order by p.fingerprint limit 64
      ) p
      order by p.fingerprint limit 64
    ) lowest
  );
end $$;
--! EndIncluded documents/passage_count.sql
--! Included documents/sought_words.sql
-- Those of a question's words that these collections have, rarest first, each with the terms of its forms.
-- Rarity is BM25's, and goes by these collections alone.
create or replace function yoke_private.sought_words(p_tenant_id text, p_collections text[], p_question text)
returns table (terms bigint[], rarity float8)
language plpgsql stable rows 6 as $$
declare
  v_total float8 := yoke_private.passage_count(array(
    select yoke_private.fingerprint(p_tenant_id, c, '') from unnest(p_collections) c
  ));
begin
  return query
    select known.terms, ln((v_total + 1) / (least(yoke_private.passage_count(known.terms), v_total) + 0.5))
    from (
      select w.forms from yoke_private.question_words(p_question) w
      union all
      (select distinct array[pair] from unnest(yoke_private.syllable_pairs(yoke_private.search_split(p_question))) pair
        order by 1 limit 64)
    ) word, lateral (
      select array_agg(t.term) as terms
      from unnest(p_collections) c, unnest(word.forms) form, yoke_private.fingerprint(p_tenant_id, c, form) t (term),
        lateral (select from yoke_private.postings p where p.term = t.term limit 1) is_known
    ) known
    where known.terms is not null
    order by 2 desc, word.forms;
end $$;
--! EndIncluded documents/sought_words.sql
--! Included documents/passage_rank.sql
-- The passages that best fit a question's words, best first. Its work has the same bound at any size.
create or replace function yoke_private.passage_rank(
  p_tenant_id text, p_collections text[], p_question text, p_max_rows integer
) returns table (id uuid, score float8)
language plpgsql stable as $$
begin
  return query
  with words as materialized (
    select * from yoke_private.sought_words(p_tenant_id, p_collections, p_question) with ordinality
  ),
  -- 1. Read postings until the budget is spent: the rarest word's first, and each word's strongest first. Lists that
  -- are cut short are cut in the same order, so they still have passages in common.
  postings as (
    select w.ordinality, w.rarity, p.fingerprint, p.weight from words w, lateral (
      select p.* from generate_series(0, 2) r (tier), lateral (
        select p.* from unnest(w.terms) t (term), lateral (
          select p.fingerprint, p.weight from yoke_private.postings p where p.term = t.term and p.tier = r.tier
          order by p.fingerprint offset 0
        ) p
        offset 0
      ) p
      limit 4000
    ) p
    limit 8000
  ),
  -- 2. Keep the passages that look best by those.
  candidates as (
    select p.fingerprint from postings p group by p.fingerprint
    order by sum(p.rarity * p.weight) desc, p.fingerprint limit 150 + 2 * p_max_rows
  )
  -- 3. Score them by all the words. A word counts once, in its strongest form.
  select p.id, (
    select sum(w.rarity * (select max(p.weights[array_position(p.terms, t)]) from unnest(w.terms) t)) / 1000
    from words w
  ) as score
  from candidates c, lateral (
    select * from yoke_private.passages p where p.fingerprint = c.fingerprint and p.tenant_id = p_tenant_id limit 1
  ) p
  order by 2 desc, p.ordinal, p.fingerprint limit p_max_rows;
end $$;
--! EndIncluded documents/passage_rank.sql
--! Included documents/document_search.sql
create or replace function yoke.document_search(
  tenant_id text, query text, collections text[] default null, max_rows integer default 10
) returns table (
  id uuid, document_id uuid, collection text, key text, title text, url text, ordinal integer, headings text[],
  text text, score float8
)
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  if query is null or query !~ '\S' then
    raise exception 'query must not be blank' using errcode = 'YK400';
  end if;
  perform yoke_private.check_name('tenant_id', tenant_id), yoke_private.check_size('query', query, 4000);
  return query
    select p.id, p.document_id, p.collection, p.key, p.title, p.url, p.ordinal, p.headings, p.text, best.score
    from yoke_private.passage_rank(
      tenant_id, yoke_private.searched_collections(tenant_id, collections), query, yoke_private.check_page(max_rows)
    ) with ordinality best, lateral (select * from yoke.passages p where p.id = best.id limit 1) p
    order by best.ordinality;
end $$;

comment on function yoke.document_search is
  'The passages that best answer a question in plain words, best first, from these collections or else from all.';
call yoke_private.allow('app', 'yoke.document_search');
call yoke_private.pin_plans('yoke.document_search');
--! EndIncluded documents/document_search.sql
--! Included drafts/draft_read.sql
-- What viewers may see of a turn's draft: {id, chunks, text}, or null. p_held is the {id, chunks} that the reader
-- already has, and text is what follows that.
create or replace function yoke_private.draft_read(p_tenant_id text, p_turn_id uuid, p_held jsonb) returns jsonb
language plpgsql stable as $$
declare
  v_draft_id uuid := (
    select c.draft_id from yoke_private.draft_chunks c
    where c.turn_id = p_turn_id and c.position = 0 and c.tenant_id = p_tenant_id and exists (
      select from yoke_private.live_turns t
      where t.id = p_turn_id and t.fence = c.fence and t.steps = c.steps
        and t.worker_id in (select w.id from yoke.workers w)
    ) and (c.person_id is null or c.person_id = yoke_private.sole_person(p_turn_id))
  );
  v_from integer := case when v_draft_id = (p_held ->> 'id')::uuid then (p_held -> 'chunks')::integer else 0 end;
begin
  -- A review may have been bound since the step began.
  if coalesce(v_draft_id::text, p_held ->> 'id') is not null and exists (select from yoke_private.bound_hooks)
    and yoke_private.reviewers_of(p_turn_id) <> '[]'
  then
    return null;
  end if;
  -- While a finished step is on its way to the forum, its draft stays up and the next step's waits.
  if v_draft_id is distinct from (p_held ->> 'id')::uuid and exists (
    select from yoke_private.outbox_of('egress', p_tenant_id) o where o.turn_id = p_turn_id and o.message_id is not null
  ) then
    return p_held || '{"text": ""}';
  elsif v_draft_id is null then
    return null;
  end if;
  return (
    select jsonb_build_object(
      'id', v_draft_id, 'chunks', v_from + count(*), 'text', coalesce(string_agg(c.text, '' order by c.position), '')
    )
    from yoke_private.draft_chunks c where c.turn_id = p_turn_id and c.position >= v_from
  );
end $$;
--! EndIncluded drafts/draft_read.sql
--! Included erasure/forums_lock.sql
-- Stops all work on those of these forums that still exist, in the order of locks. Each is awaited for p_wait, or with
-- null for the lock_timeout in force.
create or replace function yoke_private.forums_lock(p_forum_ids uuid[], p_wait text) returns void
language plpgsql as $$
declare
  v_usual_wait constant text := current_setting('lock_timeout');
  v_has_delegated boolean;
  v_child_ids uuid[];
begin
  perform set_config('lock_timeout', coalesce(p_wait, v_usual_wait), true);
  perform from yoke.conversations c where c.id = any (p_forum_ids) order by c.id for no key update;
  -- Written as well, for the reason that lock_for_change gives.
  update yoke.conversations c set last_seq = c.last_seq where c.id = any (p_forum_ids);
  select bool_or((yoke_private.lock_monologue(j.id)).has_delegated) into v_has_delegated
  from (
    -- `offset 0` keeps the order from choosing the index.
    select j.id from (select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids) offset 0) j
    order by j.id
  ) j;
  perform set_config('lock_timeout', v_usual_wait, true);

  -- The sub-agents that work for them stop too. Being found only now, they come out of order.
  if v_has_delegated then
    v_child_ids := array(
      select d.child_id from yoke_private.delegations d where d.parent_id = any (p_forum_ids) and d.is_open
      except select unnest(p_forum_ids)
    );
  end if;
  if v_child_ids <> '{}' then
    perform yoke_private.forums_lock(v_child_ids, null);
  end if;
end $$;
--! EndIncluded erasure/forums_lock.sql
--! Included memories/table_rules.sql
call yoke_private.declare_table(
  'yoke_private.memory_sources',
  p_on_erase => $$
    perform yoke_private.memories_withdraw(array(
      select s from yoke_private.memory_sources s where s.message_id = any (scope.message_ids)
    ));
  $$,
  p_on_forum_delete => $$
    perform yoke_private.memories_withdraw(array(
      select s from yoke_private.memory_sources s where s.conversation_id = any (scope.conversation_ids)
    ));
  $$,
  p_on_tenant_delete => 'with_forums', p_export => 'by_tenant_id'
);

-- The rules above delete the memories that had a source.
call yoke_private.declare_table(
  'yoke.memories', p_position => 760,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);

call yoke_private.declare_table(
  'yoke_private.memory_owners', p_position => 750,
  p_on_erase => 'keep', p_on_forum_delete => 'keep', p_on_tenant_delete => 'by_tenant_id', p_export => 'by_tenant_id'
);
--! EndIncluded memories/table_rules.sql
--! Included memories/member_self.sql
-- The actor that a member's settings name, if it is of the tenant that they name.
create or replace function yoke_private.member_self() returns uuid
language sql stable security definer set search_path = pg_catalog, pg_temp as $$
  select a.id from yoke.actors a
  where a.id = yoke_private.setting_actor() and a.tenant_id = current_setting('yoke.tenant_id', true)
$$;

call yoke_private.allow('member', 'yoke_private.member_self');
--! EndIncluded memories/member_self.sql
--! Included memories/policy.sql
alter table yoke.memories enable row level security;
create policy visible on yoke.memories for select using (
  (select has_function_privilege('yoke_private.app_level()'::regprocedure, 'execute')
     and current_setting('yoke.level', true) is distinct from 'member')
  or (actor_id = (select yoke_private.member_self()) and written_by <> 'app')
);
call yoke_private.allow('member', 'yoke.memories');
--! EndIncluded memories/policy.sql
--! Included memories/check_memory_owner.sql
-- Refuses all but a person of this tenant whose memories the caller may use. Says who is calling: app or member.
create or replace function yoke_private.check_memory_owner(p_tenant_id text, p_actor_id uuid) returns text
language plpgsql stable as $$
declare
  v_member uuid := yoke_private.member_actor(p_tenant_id);
  v_is_agent boolean := (select a.is_agent from yoke.actors a where a.id = p_actor_id and a.tenant_id = p_tenant_id);
begin
  if v_member <> p_actor_id then
    raise exception 'a member can use only its own memories' using errcode = 'YK403';
  elsif v_is_agent is null then
    raise exception 'actor % was not found', p_actor_id using errcode = 'YK404';
  elsif v_is_agent then
    raise exception 'actor % is an agent, and memories are about people', p_actor_id using errcode = 'YK400';
  end if;
  return case when v_member is null then 'app' else 'member' end;
end $$;
--! EndIncluded memories/check_memory_owner.sql
--! Included memories/memory_lock.sql
-- Locks a person's memories, and gives the one with this key, or null. Only the app may change what the app wrote:
-- an agent does what the person tells it to.
create or replace function yoke_private.memory_lock(p_tenant_id text, p_actor_id uuid, p_key text, p_writer text)
returns yoke.memories
language plpgsql as $$
declare
  v_memory yoke.memories;
begin
  perform yoke_private.check_name('key', p_key);
  insert into yoke_private.memory_owners (actor_id, tenant_id) values (p_actor_id, p_tenant_id) on conflict do nothing;
  -- A write, so that a transaction at repeatable read fails rather than counts from an old snapshot.
  update yoke_private.memory_owners o set forgotten = o.forgotten where o.actor_id = p_actor_id;
  select * into v_memory from yoke.memories m where m.actor_id = p_actor_id and m.key = p_key;
  if v_memory.written_by = 'app' and p_writer <> 'app' then
    raise exception 'only the app can change the memory %', to_json(p_key) using errcode = 'YK403';
  end if;
  return v_memory;
end $$;
--! EndIncluded memories/memory_lock.sql
--! Included memories/memory_write.sql
-- Stores a memory in place of the one with its key. The first of p_source_ids is the one that its row shows.
-- The app has an allowance of its own, so that nothing a person says or does can use it up.
create or replace function yoke_private.memory_write(
  p_tenant_id text, p_actor_id uuid, p_key text, p_text text, p_writer text, p_source_ids uuid[], p_turn_id uuid
) returns yoke.memories
language plpgsql as $$
declare
  v_most constant integer := 100;
  v_memory yoke.memories;
begin
  if p_text is null or p_text !~ '\S' then
    raise exception 'text must not be blank' using errcode = 'YK400';
  elsif length(p_text) > 1000 then
    raise exception 'text is % characters long; the limit is 1000', length(p_text) using errcode = 'YK413';
  end if;
  -- An erasure that is under way ends first, and one that begins later finds the memory.
  perform from yoke.messages m where m.id = any (p_source_ids) for key share;
  if cardinality(p_source_ids) > (
    select count(*) from yoke.messages m where m.id = any (p_source_ids) and m.erased_at is null
  ) then
    raise exception 'the message that this memory would come from has been erased' using errcode = 'YK409';
  end if;

  v_memory := yoke_private.memory_lock(p_tenant_id, p_actor_id, p_key, p_writer);
  if v_memory.text is distinct from p_text or (p_writer = 'app' and v_memory.written_by <> 'app') then
    delete from yoke.memories m where m.id = v_memory.id;
    if v_most <= (
      select count(*) from yoke.memories m where m.actor_id = p_actor_id and (m.written_by = 'app') = (p_writer = 'app')
    ) then
      raise exception 'this person has % memories, which is the limit: delete or replace one', v_most
        using errcode = 'YK413';
    end if;
    insert into yoke.memories (tenant_id, actor_id, key, text, written_by, source_message_id, turn_id)
    values (p_tenant_id, p_actor_id, p_key, p_text, p_writer, p_source_ids[1], p_turn_id) returning * into v_memory;
  end if;
  insert into yoke_private.memory_sources (message_id, memory_id, tenant_id, actor_id, conversation_id)
  select m.id, v_memory.id, p_tenant_id, p_actor_id, m.conversation_id
  from yoke.messages m where m.id = any (p_source_ids) on conflict do nothing;
  return v_memory;
end $$;
--! EndIncluded memories/memory_write.sql
--! Included memories/memory_remove.sql
-- Deletes a memory. False if there was none with this key.
create or replace function yoke_private.memory_remove(p_tenant_id text, p_actor_id uuid, p_key text, p_writer text)
returns boolean
language plpgsql as $$
declare
  v_memory yoke.memories := yoke_private.memory_lock(p_tenant_id, p_actor_id, p_key, p_writer);
begin
  if v_memory.id is null then
    return false;
  end if;
  delete from yoke.memories m where m.id = v_memory.id;
  update yoke_private.memory_owners o set forgotten = o.forgotten + 1 where o.actor_id = p_actor_id;
  return true;
end $$;
--! EndIncluded memories/memory_remove.sql
--! Included memories/memories_withdraw.sql
-- Deletes the memories that came from messages which are being erased or deleted.
create or replace function yoke_private.memories_withdraw(p_sources yoke_private.memory_sources[]) returns void
language plpgsql as $$
begin
  if p_sources = '{}' then
    return;
  end if;
  update yoke_private.memory_owners o set forgotten = o.forgotten + 1
  where o.actor_id = any (array(select s.actor_id from unnest(p_sources) s));
  delete from yoke.memories m where m.id = any (array(select s.memory_id from unnest(p_sources) s));
  delete from yoke_private.memory_sources old
  where old.message_id = any (array(select s.message_id from unnest(p_sources) s));
end $$;
--! EndIncluded memories/memories_withdraw.sql
--! Included memories/memory_put.sql
create or replace function yoke.memory_put(
  tenant_id text, actor_id uuid, key text, text text, source_message_id uuid default null
) returns setof yoke.memories rows 1
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_writer text := yoke_private.check_memory_owner(tenant_id, actor_id);
begin
  if source_message_id is not null then
    perform yoke_private.check_reader(
      tenant_id, (yoke_private.find_message(tenant_id, source_message_id)).conversation_id
    );
  end if;
  return next yoke_private.memory_write(
    tenant_id, actor_id, key, text, v_writer, array_remove(array[source_message_id], null), null
  );
end $$;

comment on function yoke.memory_put is
  'Stores something about a person, in place of what had this key. The text may have 1,000 characters. A person has '
  'at most 100 memories from the app, and 100 others. Erasing the source message erases the memory.';
call yoke_private.allow('member', 'yoke.memory_put');
call yoke_private.pin_plans('yoke.memory_put');
--! EndIncluded memories/memory_put.sql
--! Included memories/memory_delete.sql
create or replace function yoke.memory_delete(tenant_id text, actor_id uuid, key text) returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  perform yoke_private.memory_remove(tenant_id, actor_id, key, yoke_private.check_memory_owner(tenant_id, actor_id));
end $$;

comment on function yoke.memory_delete is
  'Deletes a memory, which is then in no later prompt. Deleting it again changes nothing.';
call yoke_private.allow('member', 'yoke.memory_delete');
call yoke_private.pin_plans('yoke.memory_delete');
--! EndIncluded memories/memory_delete.sql
--! Included memories/memory_list.sql
create or replace function yoke.memory_list(
  tenant_id text, actor_id uuid, before_id uuid default null, max_rows integer default 100
) returns setof yoke.memories
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_reader text := yoke_private.check_memory_owner(tenant_id, actor_id);
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  -- `offset 0` has it read the person's few rows, and not walk everyone's in the order of their ids.
  return query select m.* from (select * from yoke.memories own where own.actor_id = actor_id offset 0) m
    where m.id < before_id and (v_reader = 'app' or m.written_by <> 'app')
    order by m.id desc limit max_rows;
end $$;

comment on function yoke.memory_list is
  'A page of a person''s memories, newest first. A member does not get those that the app wrote.';
call yoke_private.allow('member', 'yoke.memory_list');
call yoke_private.pin_plans('yoke.memory_list');
--! EndIncluded memories/memory_list.sql
--! Included memories/sole_person.sql
-- A live turn's requester, if that is the one person of its forum, and otherwise null. A sub-agent goes by the forum
-- in which it was asked for. Neither its own forum nor any above may have, or have had, anyone else.
create or replace function yoke_private.sole_person(p_turn_id uuid) returns uuid
language plpgsql stable as $$
declare
  v_person_id uuid;
  v_forum_id uuid;
begin
  select t.requester_actor_id, j.forum_id into v_person_id, v_forum_id
  from yoke_private.live_turn_by_id(p_turn_id) t, yoke_private.join_by_id(t.join_id) j;
  if not exists (
    select from yoke_private.forum_people(
      coalesce((select d.origin_id from yoke_private.delegations d where d.child_turn_id = p_turn_id), v_forum_id)
    ) p
    where p.actor_id = v_person_id and p.is_present
  ) then
    return null;
  end if;
  while v_forum_id is not null loop
    if exists (select from yoke_private.forum_people(v_forum_id) p where p.actor_id <> v_person_id)
      or exists (select from yoke_private.bridge_threads b where b.conversation_id = v_forum_id and not b.is_direct)
    then
      return null;
    end if;
    v_forum_id := (select c.parent_id from yoke_private.child_by_id(v_forum_id) c);
  end loop;
  return v_person_id;
end $$;
--! EndIncluded memories/sole_person.sql
--! Included memories/memory_view.sql
-- What is personal and may be shown to a live turn now, or null if nothing may. It is read in one snapshot.
-- A step that noted another `forgotten`, or other `departures`, saw something that may since have been withdrawn.
create or replace function yoke_private.memory_view(p_turn_id uuid, p_with_memories boolean) returns json
language plpgsql stable as $$
declare
  v_person_id uuid := yoke_private.sole_person(p_turn_id);
begin
  if v_person_id is null then
    return null;
  end if;
  return json_build_object(
    'personId', v_person_id,
    'forgotten', coalesce((select o.forgotten from yoke_private.memory_owners o where o.actor_id = v_person_id), 0),
    -- A digest, since deleting one forum would make up for leaving another in a count.
    'departures', (
      select coalesce(bit_xor(hashtext(p.id::text)), 0) from yoke.participants p
      where p.actor_id = v_person_id and p.left_at is not null
    ),
    'memories', (
      select coalesce(json_agg(json_build_object(
        'id', m.id, 'key', m.key, 'text', m.text, 'writtenBy', m.written_by, 'turnId', m.turn_id
      ) order by m.id), '[]')
      from yoke.memories m where p_with_memories and m.actor_id = v_person_id
    )
  );
end $$;

call yoke_private.pin_plans('yoke_private.memory_view');
--! EndIncluded memories/memory_view.sql
--! Included memories/call_person.sql
-- The requester of a running call, which may use what is that person's own. Someone may have joined since its step.
create or replace function yoke_private.call_person(p_call_id uuid, out tenant_id text, out person_id uuid)
language plpgsql stable as $$
begin
  select c.tenant_id, c.requester_actor_id into tenant_id, person_id from yoke_private.tool_calls c
  where c.id = p_call_id and c.status = 'running' and c.requester_actor_id = yoke_private.sole_person(c.turn_id)
    -- Without the mark, its result could not be hidden later.
    and yoke_private.personal_mark(c.message_id) is not null;
  if not found then
    raise exception 'The call did nothing, because it needs a conversation with just the person who asked.'
      using errcode = 'YK403';
  end if;
end $$;

call yoke_private.pin_plans('yoke_private.call_person');
--! EndIncluded memories/call_person.sql
--! Included memories/call_sources.sql
-- What a call came from: the input of its turn, newest first, and then its own step. For a sub-agent, that is the input
-- of the turn at the top.
create or replace function yoke_private.call_sources(p_call yoke_private.tool_calls) returns uuid[]
language plpgsql stable as $$
declare
  v_turn yoke.turns := yoke_private.find_turn(p_call.tenant_id, coalesce(
    (select d.origin_turn_id from yoke_private.delegations d where d.child_turn_id = p_call.turn_id), p_call.turn_id
  ));
  v_join_id uuid := coalesce(
    (select t.join_id from yoke_private.live_turn_by_id(v_turn.id) t),
    (select t.join_id from yoke_private.ended_turns t where t.id = v_turn.id)
  );
begin
  return array(
    select distinct (yoke_private.input_origin(m)).id
    from yoke.conversations c join yoke.messages m on m.conversation_id = c.id
    -- A compaction during the turn may have left some of it behind.
    where c.join_id = v_join_id and m.turn_id = v_turn.id and m.gate = 'answer' and c.generation >= coalesce((
      select max(before.generation) from yoke.conversations before
      where before.join_id = v_join_id and before.created_at < v_turn.created_at
    ), 0)
    order by 1 desc
  ) || p_call.message_id;
end $$;
--! EndIncluded memories/call_sources.sql
--! Included memories/memory_remember.sql
-- A call of `remember`. Whose memory it writes follows from the call, and never from its input.
create or replace function yoke_private.memory_remember(p_call_id uuid, p_key text, p_text text) returns void
language plpgsql as $$
begin
  perform yoke_private.memory_write(
    p.tenant_id, p.person_id, p_key, p_text, 'agent', yoke_private.call_sources(c), c.turn_id
  )
  from yoke_private.call_person(p_call_id) p left join yoke_private.tool_calls c on c.id = p_call_id;
end $$;

call yoke_private.pin_plans('yoke_private.memory_remember');
--! EndIncluded memories/memory_remember.sql
--! Included memories/memory_forget.sql
-- A call of `forget`. False if there was no memory with this key.
create or replace function yoke_private.memory_forget(p_call_id uuid, p_key text) returns boolean
language sql as $$
  select yoke_private.memory_remove(p.tenant_id, p.person_id, p_key, 'agent') from yoke_private.call_person(p_call_id) p
$$;

call yoke_private.pin_plans('yoke_private.memory_forget');
--! EndIncluded memories/memory_forget.sql
--! Included memories/personal_mark.sql
-- The mark of a step that saw something personal, for a task, a timer or a note that it wrote. Null if it has none.
create or replace function yoke_private.personal_mark(p_step_id uuid) returns jsonb
language sql stable as $$
  select (m.trace -> 'personal') - 'through' - 'shown' from yoke.messages m where m.id = p_step_id
$$;
--! EndIncluded memories/personal_mark.sql
--! Included memories/personal_pass_up.sql
-- A sub-agent's answer may repeat something personal that it saw, so the step that asked for it takes on the mark of
-- the step that gave it. Where both have a value, the asker's stands, which is the older.
create or replace function yoke_private.personal_pass_up(p_step_id uuid, p_result jsonb) returns void
language plpgsql as $$
declare
  -- The result quotes the step itself, or the copy of its text in the child.
  v_mark jsonb := (
    select yoke_private.personal_mark(case when m.in_monologue then m.id else m.source_message_id end)
    from yoke_private.message_by_id((p_result #>> '{quotes,0}')::uuid) m
  );
begin
  if v_mark is not null then
    perform yoke_private.messages_mark(
      array[m.id], jsonb_build_object('personal', v_mark || coalesce(m.trace -> 'personal', '{}'))
    )
    from yoke_private.message_by_id(p_step_id) m;
  end if;
end $$;
--! EndIncluded memories/personal_pass_up.sql
--! Included memories/explain_memories.sql
create or replace function yoke_private.explain_memories(p_step yoke.messages) returns setof yoke_private.finding
language sql stable as $$
  select p_step.created_at, 'memories',
    format('Memories of the requester that the step was shown: %s.', p_step.trace #>> '{personal,shown}'),
    p_step.turn_id, p_step.id
  where p_step.trace -> 'personal' ? 'shown'
$$;
--! EndIncluded memories/explain_memories.sql
--! Included outages/gate_after_silence.sql
-- A gate once a worker has found its model silent. The worker has weighed the evidence, so the model is down at once.
create or replace function yoke_private.gate_after_silence(p_gate yoke_private.gates, p_cause text)
returns yoke_private.gates
language plpgsql as $$
begin
  if p_gate.down_since is null then
    p_gate.cause := p_cause;
    p_gate.down_since := yoke_private.clock();
    p_gate.failing_since := coalesce(p_gate.failing_since, p_gate.down_since);
    p_gate.next_call_at := p_gate.down_since + interval '1 second';
    p_gate.first_pace := null;
  end if;
  return p_gate;
end $$;
--! EndIncluded outages/gate_after_silence.sql
--! Included outages/gate_settle.sql
-- Counts what a request really used, if that is known, in place of its estimate.
create or replace function yoke_private.gate_settle(
  p_gate yoke_private.gates, p_call yoke_private.gate_calls, p_tokens integer
) returns void
language plpgsql as $$
begin
  if p_tokens <> p_call.tokens and p_gate.tokens_per_minute is not null then
    perform yoke_private.gate_count(
      p_gate.id, case when p_tokens > p_call.tokens then yoke_private.clock() else p_call.starts_at end, 0,
      p_tokens - p_call.tokens
    );
  end if;
end $$;
--! EndIncluded outages/gate_settle.sql
--! Included outages/gate_keep_room.sql
-- Counts a turn that waits in place as summoned, so that the gate's queue leaves room for it.
create or replace function yoke_private.gate_keep_room(
  p_gate_id text, p_turn_id uuid, p_fence integer, p_tokens integer
) returns void
language plpgsql as $$
begin
  insert into yoke_private.gate_waits (turn_id, gate_id, tenant_id, join_id, fence, tokens, summoned_at)
  select t.id, p_gate_id, t.tenant_id, t.join_id, p_fence, p_tokens, yoke_private.clock()
  from yoke_private.live_turn_by_id(p_turn_id) t
  on conflict (turn_id, gate_id, tenant_id) do update
  set fence = excluded.fence, tokens = excluded.tokens, summoned_at = excluded.summoned_at;
end $$;
--! EndIncluded outages/gate_keep_room.sql
--! Included outages/gate_enter.sql
-- Asks to call a model. With no `hindrance` the call may start after `wait_ms`, and gate_leave must follow it.
-- With one, `wait_ms` is how long the gate is sure to stay shut. `is_needed` is false if later calls need not ask.
-- A caller that p_stays will ask again shortly, without going back to the queue.
create or replace function yoke_private.gate_enter(
  p_gate_id text, p_model text, p_limits jsonb, p_call_id uuid, p_turn_id uuid, p_fence integer, p_tokens integer,
  p_stays boolean, out hindrance text, out cause text, out wait_ms float8, out is_needed boolean
)
language plpgsql set lock_timeout = '1s' as $$
declare
  v_gate yoke_private.gates := yoke_private.gate_lock(p_gate_id, case when p_limits <> '{}' then p_model end);
  v_now timestamptz := yoke_private.clock();
  v_starts_at timestamptz := v_now;
  v_pace float8;
  v_room record;
  v_is_behind boolean;
begin
  is_needed := v_gate.id is not null and yoke_private.gate_is_troubled(v_gate);
  wait_ms := 0;
  -- A call that is already in was asked for twice, because the answer was lost.
  if v_gate.id is null
    or exists (select from yoke_private.gate_calls c where c.gate_id = p_gate_id and c.id = p_call_id) then
    return;
  end if;
  v_gate.used_at := v_now;
  v_gate.requests_per_minute := p_limits -> 'requestsPerMinute';
  v_gate.tokens_per_minute := p_limits -> 'tokensPerMinute';
  v_gate.concurrency := p_limits -> 'concurrency';

  -- 1. Decide. A newcomer does not overtake the queue.
  v_room := yoke_private.gate_room(v_gate, v_now);
  v_is_behind := not p_stays and not exists (
    select from yoke_private.gate_waits w
    where w.turn_id = p_turn_id and w.gate_id = p_gate_id and w.summoned_at is not null
  ) and (
    exists (
      select from yoke_private.gate_waits w
      where w.gate_id = p_gate_id and w.summoned_at is null and w.turn_id <> p_turn_id
    ) or (
      select count(*) >= v_room.calls
        or sum(w.tokens) + p_tokens > coalesce(v_room.tokens, v_gate.tokens_per_minute)
      from yoke_private.gate_waits w where w.gate_id = p_gate_id and w.summoned_at > v_now - interval '2 seconds'
    )
  );
  hindrance := case
    when v_room.calls = 0 then v_room.hindrance
    when p_tokens > v_room.tokens then 'tokensPerMinute'
    when v_is_behind then v_room.hindrance
  end;

  -- 2. Turn it away.
  if hindrance is not null then
    cause := v_gate.cause;
    wait_ms := 1000 * extract(epoch from greatest(v_gate.closed_until, v_now) - v_now);
    perform yoke_private.gate_keep_room(p_gate_id, p_turn_id, p_fence, p_tokens) where p_stays;
    perform yoke_private.gate_save(v_gate);
    return;
  end if;

  -- 3. Or let it in, and say when the next may follow.
  v_pace := yoke_private.gate_allowed_pace(v_gate, v_now);
  if v_gate.down_since is not null then
    -- Probes come every 1 to 5 seconds, and less often while earlier ones hang, since each of those holds a slot.
    v_gate.next_call_at := v_now + interval '1 second' * (
      least(5, greatest(1, extract(epoch from v_now - v_gate.down_since)))
      + least(8, yoke_private.gate_running(p_gate_id))
    );
  elsif v_pace is not null then
    v_starts_at := greatest(v_gate.next_call_at, v_now);
    v_gate.next_call_at := v_starts_at + interval '1 second' / v_pace;
    wait_ms := 1000 * extract(epoch from v_starts_at - v_now);
  end if;
  insert into yoke_private.gate_calls (gate_id, id, turn_id, fence, starts_at, tokens)
  values (p_gate_id, p_call_id, p_turn_id, p_fence, v_starts_at, p_tokens);
  perform yoke_private.gate_count(p_gate_id, v_starts_at, 1, p_tokens);
  -- A fall-back's summons still holds, since this call may fail.
  delete from yoke_private.gate_waits gone where gone.turn_id = p_turn_id and gone.gate_id = any (array(
    select w.gate_id from yoke_private.gate_waits w
    where w.turn_id = p_turn_id and (w.gate_id = p_gate_id or w.summoned_at is null) for update skip locked
  ));
  perform yoke_private.gate_save(v_gate);
end $$;

call yoke_private.pin_plans('yoke_private.gate_enter');
--! EndIncluded outages/gate_enter.sql
--! Included outages/gate_follow.sql
-- Asks for a further request of a call that is in, to take the place of its earlier one. Gives the milliseconds after
-- which it may start, or null if it must ask again.
create or replace function yoke_private.gate_follow(
  p_gate_id text, p_call_id uuid, p_turn_id uuid, p_fence integer, p_tokens integer, p_earlier_id uuid,
  p_earlier_tokens integer
) returns float8
language plpgsql set lock_timeout = '1s' as $$
declare
  v_gate yoke_private.gates := yoke_private.gate_lock(p_gate_id);
  v_by_minute yoke_private.gates := v_gate;
  v_now timestamptz := yoke_private.clock();
  v_starts_at timestamptz := v_now;
  v_pace float8;
begin
  -- A request that is already in was asked for twice, because the answer was lost.
  if v_gate.id is null
    or exists (select from yoke_private.gate_calls c where c.gate_id = p_gate_id and c.id = p_call_id) then
    return 0;
  end if;

  -- 1. Settle the earlier one, once.
  perform yoke_private.gate_settle(v_gate, c, p_earlier_tokens)
  from yoke_private.gate_calls c where c.gate_id = p_gate_id and c.id = p_earlier_id;
  update yoke_private.gate_calls c set tokens = p_earlier_tokens
  where c.gate_id = p_gate_id and c.id = p_earlier_id and c.tokens <> p_earlier_tokens;

  -- 2. Only the limits by the minute hold it. The call has its place, and may be the probe that ends an outage.
  v_by_minute.concurrency := null;
  v_by_minute.down_since := null;
  v_by_minute.closed_until := '-infinity';
  v_by_minute.first_pace := null;
  if (select r.calls = 0 or p_tokens > r.tokens from yoke_private.gate_room(v_by_minute, v_now) r) then
    perform yoke_private.gate_keep_room(p_gate_id, p_turn_id, p_fence, p_tokens);
    return null;
  end if;

  -- 3. Let it in.
  v_pace := yoke_private.gate_allowed_pace(v_by_minute, v_now);
  if v_pace is not null then
    v_starts_at := greatest(v_gate.next_call_at, v_now);
    v_gate.next_call_at := v_starts_at + interval '1 second' / v_pace;
  end if;
  update yoke_private.gate_calls c set id = p_call_id, starts_at = v_starts_at, tokens = p_tokens
  where c.gate_id = p_gate_id and c.id = p_earlier_id;
  perform yoke_private.gate_count(p_gate_id, v_starts_at, 1, p_tokens);
  delete from yoke_private.gate_waits gone where gone.gate_id = p_gate_id and gone.turn_id = (
    select w.turn_id from yoke_private.gate_waits w
    where w.turn_id = p_turn_id and w.gate_id = p_gate_id for update skip locked
  );
  v_gate.used_at := v_now;
  perform yoke_private.gate_save(v_gate);
  return 1000 * extract(epoch from v_starts_at - v_now);
end $$;

call yoke_private.pin_plans('yoke_private.gate_follow');
--! EndIncluded outages/gate_follow.sql
--! Included outages/gate_leave.sql
-- Reports the end of a call that began p_ms ago, whether or not it went through gate_enter. p_outcome is `answered`,
-- `failed`, `rateLimited`, or null if the call says nothing of the model's health. p_tokens is what it used, if known.
-- `silent` is no end: it says that many calls are under way, and that the model has sent nothing for any of them.
create or replace function yoke_private.gate_leave(
  p_gate_id text, p_model text, p_call_id uuid, p_ms float8, p_outcome text, p_tokens integer default null,
  p_cause text default null, p_retry_after_ms float8 default null, p_forum_id uuid default null,
  p_is_repeat boolean default false
) returns void
language plpgsql set lock_timeout = '1s' as $$
declare
  v_began timestamptz := yoke_private.clock() - p_ms * interval '1 millisecond';
  v_before yoke_private.gates := yoke_private.gate_lock(p_gate_id, case when p_outcome <> 'answered' then p_model end);
  v_gate yoke_private.gates := v_before;
  v_now timestamptz := yoke_private.clock();
  v_call yoke_private.gate_calls;
begin
  if v_gate.id is null then
    return;
  end if;
  v_gate.used_at := v_now;

  -- 1. Free its place, and put its true tokens in place of the estimate.
  delete from yoke_private.gate_calls c where c.gate_id = p_gate_id and c.id = p_call_id returning * into v_call;
  perform yoke_private.gate_settle(v_gate, v_call, p_tokens);

  -- 2. Learn from it. A call from before the model came back is old news.
  if p_outcome = 'answered' then
    v_gate := yoke_private.gate_after_answer(v_gate, v_began);
  elsif p_outcome = 'silent' then
    v_gate := yoke_private.gate_after_silence(v_gate, p_cause);
  elsif p_outcome is not null and (v_gate.is_rate_limited or (v_began < v_gate.paced_since) is not true) then
    -- Any other failure may be this request's own, and so may the wait that it asks for.
    if p_outcome = 'rateLimited' or v_gate.down_since is not null then
      v_gate.closed_until := greatest(v_gate.closed_until, v_now + p_retry_after_ms * interval '1 millisecond');
    end if;
    if p_outcome = 'rateLimited' then
      v_gate := yoke_private.gate_after_rate_limit(v_gate, v_began);
    end if;
    v_gate := yoke_private.gate_after_failure(v_gate, p_cause, p_forum_id, p_is_repeat);
  end if;

  -- 3. Tell the other workers what they must heed, and fill the place.
  if v_gate.closed_until > v_before.closed_until or v_gate.evidence > v_before.evidence
    or (v_gate.down_since is not null and v_before.down_since is null) then
    perform yoke_private.wake('gates');
  end if;
  perform yoke_private.gate_save(yoke_private.gate_summon(v_gate));
end $$;

call yoke_private.pin_plans('yoke_private.gate_leave');
--! EndIncluded outages/gate_leave.sql
--! Included recall/types.sql
create type yoke_private.recall_forum as (id uuid, last_seq integer, first_at timestamptz, last_at timestamptz);

-- What one question may read.
create type yoke_private.recall_scope as (
  tenant_id text,
  viewer_id uuid,
  before_id uuid,
  -- The timeline, as the last seq of each branch in it. Null for all timelines.
  branch_ids uuid[],
  through_seqs integer[],
  -- Null for a viewer in too many forums to list.
  forum_ids uuid[],
  -- The index's keys for all of it, and how many messages that is.
  keys bigint[],
  size bigint,
  -- The same for its sample: the latest messages, and the latest of the period that the question names.
  sample_keys bigint[],
  sample_size bigint,
  -- Whether it is a good part of a large table. That changes how it is read, and never what is found.
  is_dominant boolean,
  period tstzrange,
  -- The latest forums that were in use in that period.
  period_forums yoke_private.recall_forum[]
);

-- A message that has one of the question's words, which `word` numbers.
create type yoke_private.recall_hit as (
  word integer,
  id uuid,
  conversation_id uuid,
  branch_id uuid,
  seq integer,
  author_id uuid,
  created_at timestamptz,
  bytes integer
);

-- A word of the question, as a message's text is read for it. `pair` is the word together with the one before it.
create type yoke_private.recall_word as (word text, weight float8, query tsquery, pair text);
--! EndIncluded recall/types.sql
--! Included recall/question_parts.sql
-- Divides a question into the text that ranks messages, and a search query that they must match: its quoted phrases
-- and its -words. A lone quote, a negative number and a phrase that `or` joins to a plain word demand nothing.
create or replace function yoke_private.question_parts(p_question text, out wanted text, out filter text)
language plpgsql immutable as $$
declare
  v_tokens text[] collate "C" := yoke_private.search_tokens(p_question);
  v_phrase constant text := '^".+"$';
begin
  select coalesce(string_agg(t.token, ' ' order by t.n) filter (where not t.is_negated), ''),
    string_agg(t.token, ' ' order by t.n) filter (where t.is_negated or t.is_demanded)
  into wanted, filter
  from (
    select token, n, token ~ '^-[^-0-9]' as is_negated, case
      when token ~* '^or$' then v_tokens[n - 1] ~ v_phrase and v_tokens[n + 1] ~ v_phrase
      else token ~ v_phrase and (v_tokens[n - 1] ~* '^or$' and v_tokens[n - 2] !~ v_phrase) is not true
        and (v_tokens[n + 1] ~* '^or$' and v_tokens[n + 2] !~ v_phrase) is not true
    end as is_demanded
    from unnest(v_tokens) with ordinality u (token, n)
  ) t;
end $$;
--! EndIncluded recall/question_parts.sql
--! Included recall/question_period.sql
-- The day, week, month or year that a question names in English or as 2030-01-31, or else null. Without a year, it is
-- the latest such date that has begun.
create or replace function yoke_private.question_period(p_question text, p_time_zone text) returns tstzrange
language plpgsql stable as $$
declare
  v_month constant text := '(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?'
    '|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)';
  v_day constant text := '(\d\d?)(?:st|nd|rd|th)?';
  v_year constant text := '((?:19|20)\d\d)';
  v_counts constant text[] := '{a,two,three,four,five,six,seven,eight,nine,ten}';
  v_weekdays constant text[] := '{monday,tuesday,wednesday,thursday,friday,saturday,sunday}';
  v_text text collate "C" := ' ' || yoke_private.search_split(p_question) || ' ';
  v_today date := yoke_private.now() at time zone p_time_zone;
  v_found text[];
  v_unit text := 'day';
  v_start timestamp;
begin
  -- Each of these gives a year, a month and a day, of which some may be null.
  v_found := coalesce(
    regexp_match(v_text, ' ' || v_year || ' (\d\d) (\d\d) '),
    (select array[m[3], m[2], m[1]]
      from regexp_matches(v_text, ' ' || v_day || ' (?:of )?' || v_month || ' (?:' || v_year || ' )?') m),
    (select array[m[3], m[1], m[2]]
      from regexp_matches(v_text, ' ' || v_month || ' ' || v_day || ' (?:' || v_year || ' )?') m),
    (select array[m[2], m[1]] from regexp_matches(v_text, ' ' || v_month || ' (?:of )?' || v_year || ' ') m),
    (select array[null, m[1]] from regexp_matches(v_text, ' (?:in|during|last|this|early|late) ' || v_month || ' ') m),
    regexp_match(v_text, ' (?:in|during) ' || v_year || ' ')
  );
  if v_found is not null then
    v_unit := (array['year', 'month', 'day'])[cardinality(v_found)];
    v_start := make_date(coalesce(v_found[1]::integer, date_part('year', v_today)::integer), 1, 1) + make_interval(
      months => case when v_found[2] ~ '^\d' then v_found[2]::integer - 1
        else coalesce(strpos('jan feb mar apr may jun jul aug sep oct nov dec', left(v_found[2], 3)) / 4, 0) end,
      days => coalesce(v_found[3]::integer - 1, 0)
    );
    if v_found[1] is null and v_start > v_today then
      v_start := v_start - interval '1 year';
    end if;
  elsif v_text ~ ' (yesterday|last night|today|this morning) ' then
    v_start := v_today - (v_text ~ ' (yesterday|last night) ')::integer;
  elsif v_text ~ ' (last|this) (week|month|year) | (day|week|month|year)s? ago ' then
    v_found := coalesce(
      regexp_match(v_text, ' (last|this) (week|month|year) '),
      regexp_match(v_text, ' (\d{1,3}|one|' || array_to_string(v_counts, '|') || ') (day|week|month|year)s? ago ')
    );
    v_unit := v_found[2];
    v_start := date_trunc(v_unit, v_today - ('1 ' || v_unit)::interval * case
      when v_found[1] ~ '^\d' then v_found[1]::integer
      when v_found[1] = 'this' then 0
      else coalesce(array_position(v_counts, v_found[1]), 1)
    end);
  else
    v_start := v_today - 1 - (
      date_part('isodow', v_today)::integer + 6
        - array_position(v_weekdays, substring(v_text from ' (?:on|last) ([a-z]+day) '))
    ) % 7;
  end if;
  return case when v_start is not null then
    tstzrange(v_start at time zone p_time_zone, (v_start + ('1 ' || v_unit)::interval) at time zone p_time_zone)
  end;
end $$;
--! EndIncluded recall/question_period.sql
--! Included recall/question_names.sql
-- The words with which a question names someone, by any part of their name. Null if it does not.
create or replace function yoke_private.question_names(p_split_question text, p_name text) returns text[]
language plpgsql immutable as $$
begin
  return (
    select string_to_array(string_agg(words, ' '), ' ')
    from string_to_table(left(p_name, 100), ' ') part, btrim(yoke_private.search_split(part)) words
    where strpos(' ' || p_split_question || ' ', ' ' || words || ' ') > 0
      and ts_lexize('pg_catalog.english_stem', words) <> '{}'
  );
end $$;
--! EndIncluded recall/question_names.sql
--! Included recall/time_zone_of.sql
-- The time zone in an actor's metadata if it is a real one, and otherwise UTC.
create or replace function yoke_private.time_zone_of(p_tenant_id text, p_actor_id uuid) returns text
language plpgsql stable as $$
declare
  v_zone text := (
    select left(a.metadata ->> 'timeZone', 64) from yoke.actors a where a.id = p_actor_id and a.tenant_id = p_tenant_id
  );
begin
  if v_zone is null then
    return 'UTC';
  end if;
  begin
    perform yoke_private.now() at time zone v_zone;
    return v_zone;
  exception when invalid_parameter_value then
    return 'UTC';
  end;
end $$;
--! EndIncluded recall/time_zone_of.sql
--! Included recall/seq_before.sql
-- The last seq of a conversation before a time, or 0. Times rise with seqs, so it is found by halving.
create or replace function yoke_private.seq_before(p_conversation_id uuid, p_last_seq integer, p_time timestamptz)
returns integer
language plpgsql stable as $$
declare
  v_low integer := 0;
  v_high integer := p_last_seq;
  v_middle integer;
begin
  while v_low < v_high loop
    v_middle := v_high - (v_high - v_low) / 2;
    if (select m.created_at from yoke.messages m where m.conversation_id = p_conversation_id and m.seq = v_middle)
      < p_time then
      v_low := v_middle;
    else
      v_high := v_middle - 1;
    end if;
  end loop;
  return v_low;
end $$;
--! EndIncluded recall/seq_before.sql
--! Included recall/recall_forums.sql
-- The newest forums in which a viewer is active, of those that were created before a time.
create or replace function yoke_private.recall_forums(
  p_tenant_id text, p_viewer_id uuid, p_before timestamptz, p_max_rows integer
) returns yoke_private.recall_forum[]
language plpgsql stable as $$
declare
  -- An id begins with the millisecond in which it was made.
  v_last_id uuid := rpad(coalesce(lpad(to_hex((date_part('epoch', p_before) * 1000)::bigint), 12, '0'), ''), 32, 'f');
begin
  return array(
    select (c.id, c.last_seq, c.created_at, c.last_message_at)::yoke_private.recall_forum
    from (
      select p.conversation_id from yoke.participants p
      where p.actor_id = p_viewer_id and p.tenant_id = p_tenant_id and p.left_at is null
        and p.conversation_id <= v_last_id
      order by p.conversation_id desc
    ) p, lateral (select * from yoke.conversations c where c.id = p.conversation_id limit 1) c
    where c.join_id is null and not exists (select from yoke_private.child_by_id(c.id))
    limit p_max_rows
  );
end $$;
--! EndIncluded recall/recall_forums.sql
--! Included recall/recall_blocks.sql
-- The blocks of the index that hold about the last 1,000 messages of these forums, or the last before a time.
create or replace function yoke_private.recall_blocks(p_forums yoke_private.recall_forum[], p_before timestamptz)
returns table (key bigint, size integer)
language plpgsql stable as $$
declare
  v_forum yoke_private.recall_forum;
  v_seq integer;
  v_total integer := 0;
begin
  for v_forum in
    select * from unnest(p_forums) f where f.last_seq > 0 order by f.last_at desc, f.id desc limit 48
  loop
    v_seq := v_forum.last_seq;
    if v_seq >= 512 and v_forum.last_at >= p_before then
      v_seq := yoke_private.seq_before(v_forum.id, v_seq, p_before);
    end if;
    for v_block in reverse v_seq / 512 .. 0 loop
      key := yoke_private.search_key(v_forum.id, v_block);
      size := least(v_forum.last_seq - v_block * 512 + 1, 512) - (v_block = 0)::integer;
      return next;
      v_total := v_total + size;
      if v_total >= 1000 then
        return;
      end if;
    end loop;
  end loop;
end $$;
--! EndIncluded recall/recall_blocks.sql
--! Included recall/recall_scope_of.sql
-- Checks a viewer's access, and says what its question may read.
create or replace function yoke_private.recall_scope_of(
  p_tenant_id text, p_viewer_id uuid, p_conversation_id uuid, p_branch_id uuid, p_before_id uuid, p_period tstzrange
) returns yoke_private.recall_scope
language plpgsql stable as $$
declare
  v_named yoke.conversations := yoke_private.check_search(p_tenant_id, p_viewer_id, p_conversation_id, p_branch_id);
  v_scope yoke_private.recall_scope;
  v_forums yoke_private.recall_forum[];
  v_forums_then yoke_private.recall_forum[];
begin
  v_scope.tenant_id := p_tenant_id;
  v_scope.viewer_id := p_viewer_id;
  v_scope.before_id := p_before_id;
  v_scope.period := p_period;

  if v_named.join_id is not null then
    raise exception 'recall covers forums, and % is a monologue: use conversation_search', p_conversation_id
      using errcode = 'YK400';
  elsif v_named.id is not null then
    select array_agg(l.branch_id), array_agg(l.through_seq) into v_scope.branch_ids, v_scope.through_seqs
    from yoke_private.lineage(p_branch_id) l;
    v_forums := array[(
      v_named.id,
      least(
        v_named.last_seq, (select max(s) from unnest(v_scope.through_seqs) s),
        (select m.seq from yoke.messages m where m.id = p_before_id and m.conversation_id = v_named.id)
      ),
      v_named.created_at, v_named.last_message_at
    )::yoke_private.recall_forum];
  elsif not exists (
    select from yoke.participants p
    where p.actor_id = p_viewer_id and p.tenant_id = p_tenant_id and p.left_at is null offset 500
  ) then
    v_forums := yoke_private.recall_forums(p_tenant_id, p_viewer_id, null, 500);
  end if;

  if v_forums is not null then
    select coalesce(array_agg(f.id), '{}'), coalesce(sum(f.last_seq), 0),
      array_agg(yoke_private.search_key(f.id, 0))
        || array_agg(yoke_private.search_key(f.id, -1)) filter (where f.last_seq >= 512)
    into v_scope.forum_ids, v_scope.size, v_scope.keys from unnest(v_forums) f;
  else
    -- It is cheaper to take the tenant's matches and drop those of others. Counting would cost more than the
    -- question, so the scope is taken to be large.
    v_scope.keys := array[hashtextextended(p_tenant_id, 0)];
    v_scope.size := 1000000;
    v_forums := yoke_private.recall_forums(p_tenant_id, p_viewer_id, null, 48);
    if upper(p_period) > 'epoch' then
      v_forums_then := yoke_private.recall_forums(p_tenant_id, p_viewer_id, upper(p_period), 48);
    end if;
  end if;

  v_scope.is_dominant := v_scope.size >= greatest(
    50000, (select c.reltuples / 8 from pg_class c where c.oid = 'yoke.messages'::regclass)
  );
  v_scope.period_forums := array(
    select f from unnest(coalesce(v_forums_then, v_forums)) f
    where f.first_at < upper(p_period) and f.last_at >= lower(p_period) order by f.last_at desc, f.id desc limit 48
  );
  select array_agg(b.key), coalesce(sum(b.size), 0) into v_scope.sample_keys, v_scope.sample_size from (
    select * from yoke_private.recall_blocks(v_forums, null)
    union
    select * from yoke_private.recall_blocks(v_scope.period_forums, upper(p_period))
  ) b;
  return v_scope;
end $$;
--! EndIncluded recall/recall_scope_of.sql
--! Included recall/recall_covers.sql
-- Whether a message of a forum in the scope is on its timeline, and old enough.
create or replace function yoke_private.recall_covers(
  p_scope yoke_private.recall_scope, p_id uuid, p_branch_id uuid, p_seq integer
) returns boolean
language sql immutable as $$
  select (p_scope.before_id is null or p_id < p_scope.before_id)
    and (p_scope.branch_ids is null or p_seq <= p_scope.through_seqs[array_position(p_scope.branch_ids, p_branch_id)])
$$;
--! EndIncluded recall/recall_covers.sql
--! Included recall/recall_scan.sql
-- The messages that the index has for a query, as hits of one word, in no order: the first `p_max_rows` in the scope,
-- or without that number, all those in its sample.
create or replace function yoke_private.recall_scan(
  p_scope yoke_private.recall_scope, p_word integer, p_query tsquery, p_max_rows integer default null
) returns yoke_private.recall_hit[]
language plpgsql stable
-- A bitmap that outgrows work_mem forgets rows, and every message on their pages is parsed again.
set enable_bitmapscan = on set enable_material = off set work_mem = '32MB' as $$
declare
  v_keys bigint[] := case when p_max_rows is null then p_scope.sample_keys else p_scope.keys end;
  -- For each row, the index looks at every key that it was given.
  v_batch constant integer := 48;
  -- Going through the entries of a key that most messages have costs more than it saves. So such a scope is first
  -- read without keys, until that meets too many rows of others. The rows and their order are the same either way.
  v_is_keyed boolean := not (p_scope.is_dominant and p_max_rows is not null and cardinality(v_keys) <= v_batch);
  v_hits yoke_private.recall_hit[];
  v_read integer;
begin
  loop
    select coalesce(array_agg(m.hit) filter (where m.is_in_scope), '{}'), count(*) into v_hits, v_read from (
      select * from (
        select (
            p_word, m.id, m.conversation_id, m.branch_id, m.seq, m.author_participant_id, m.created_at,
            pg_column_size(m.body)
          )::yoke_private.recall_hit as hit,
          m.tenant_id = p_scope.tenant_id and yoke_private.recall_covers(p_scope, m.id, m.branch_id, m.seq)
            and coalesce(m.conversation_id = any (p_scope.forum_ids), (
              select not exists (select from yoke_private.child_by_id(p.conversation_id)) from yoke.participants p
              where p.actor_id = p_scope.viewer_id and p.conversation_id = m.conversation_id and p.left_at is null
              limit 1
            )) as is_in_scope
        from (
          select m.* from yoke.messages m
          where not v_is_keyed and not m.in_monologue
            and yoke_private.search_vector(yoke_private.search_text(m.body)) @@ p_query
          union all
          select m.* from generate_series(1, cardinality(v_keys), v_batch) first, lateral (
            select * from yoke.messages m
            where not m.in_monologue and yoke_private.search_vector(yoke_private.search_text(m.body)) @@ p_query
              and yoke_private.search_keys(m.tenant_id, m.conversation_id, m.seq) && v_keys[first : first + v_batch - 1]
            offset 0
          ) m
          where v_is_keyed
        ) m
        offset 0
      ) m
      where m.is_in_scope or not v_is_keyed limit case when v_is_keyed then p_max_rows else p_max_rows * 5 / 4 end
    ) m;
    exit when v_is_keyed or v_read < p_max_rows * 5 / 4 or cardinality(v_hits) >= p_max_rows;
    v_is_keyed := true;
  end loop;
  return v_hits[: coalesce(p_max_rows, cardinality(v_hits))];
end $$;
--! EndIncluded recall/recall_scan.sql
--! Included recall/recall_combinations.sql
-- Words that are each in too many messages may be in few together. Given the share of messages that has each, this
-- picks the smallest sets of them that should have at most `p_max_hits`, as far as the index can afford to look.
create or replace function yoke_private.recall_combinations(
  p_words integer[], p_rates float8[], p_size bigint, p_max_hits integer
) returns setof integer[]
language plpgsql immutable as $$
begin
  return query
  with recursive rarest as (
    select w as word, p_rates[w] as rate, row_number() over (order by p_rates[w], w) as place
    from unnest(p_words) w order by 3 limit 5
  ), sets (words, place, hits, entries) as (
    -- The index goes through the entries of a set's rarest word, and skips through those of the others.
    select array[r.word], r.place, r.rate * p_size, r.rate * p_size from rarest r
    union all
    select s.words || r.word, r.place, s.hits * r.rate, s.entries from sets s join rarest r on r.place > s.place
    where s.hits > p_max_hits or cardinality(s.words) = 1
  )
  select s.words from (
    select s.words, row_number() over best as place, sum(s.entries) over best as entries from sets s
    where cardinality(s.words) > 1 and (s.hits <= p_max_hits or cardinality(s.words) = least(cardinality(p_words), 5))
    window best as (order by cardinality(s.words), s.hits, s.words)
  ) s
  where s.place <= 6 and s.entries <= 30000;
end $$;
--! EndIncluded recall/recall_combinations.sql
--! Included recall/recall_gather.sql
-- Finds a bounded number of hits for each word, and weighs each word by how rare it is in the scope.
-- The index cannot stop early, so a word is looked up in the whole scope only if the sample shows that it is rare.
create or replace function yoke_private.recall_gather(
  p_scope yoke_private.recall_scope, p_queries tsquery[], p_max_rows integer,
  out hits yoke_private.recall_hit[], out weights float8[]
)
language plpgsql stable as $$
declare
  v_max_hits constant integer := greatest(p_max_rows, 100);
  v_is_sampled constant boolean := p_scope.sample_size < p_scope.size;
  v_found yoke_private.recall_hit[];
  v_rates float8[];
  v_common integer[] := '{}';
  v_unread integer[] := '{}';
  v_set integer[];
  v_word integer;
  v_query tsquery;
begin
  hits := '{}';
  -- 1. Each word by itself.
  for v_word in 1..cardinality(p_queries) loop
    v_found := yoke_private.recall_scan(p_scope, v_word, p_queries[v_word]);
    v_rates[v_word] := (cardinality(v_found) + 0.5) / (p_scope.sample_size + 1);
    if cardinality(v_found) > v_max_hits then
      hits := hits || array(select h from unnest(v_found) h order by h.id desc limit v_max_hits);
      v_common := v_common || v_word;
    elsif v_is_sampled and cardinality(v_found) > 2 and v_rates[v_word] * p_scope.size > 2 * v_max_hits then
      hits := hits || v_found;
      v_common := v_common || v_word;
      v_unread := v_unread || v_word;
    elsif v_is_sampled then
      hits := hits || v_found;
      v_found := yoke_private.recall_scan(p_scope, v_word, p_queries[v_word], v_max_hits + 1);
      hits := hits || v_found;
      if cardinality(v_found) > v_max_hits then
        v_rates[v_word] := greatest(v_rates[v_word], (v_max_hits + 1.5) / (p_scope.size + 1));
        v_common := v_common || v_word;
      else
        v_rates[v_word] := (cardinality(v_found) + 0.5) / (p_scope.size + 1);
      end if;
    else
      hits := hits || v_found;
    end if;
    weights[v_word] := greatest(-ln(v_rates[v_word]), 0.01);
  end loop;

  -- 2. Common words together.
  for v_set in select * from yoke_private.recall_combinations(v_common, v_rates, p_scope.size, v_max_hits) loop
    v_query := (select string_agg('(' || p_queries[w]::text || ')', '&') from unnest(v_set) w);
    hits := hits || array(
      select (
        w, h.id, h.conversation_id, h.branch_id, h.seq, h.author_id, h.created_at, h.bytes
      )::yoke_private.recall_hit
      from unnest(yoke_private.recall_scan(p_scope, null, v_query, 2 * v_max_hits)) h, unnest(v_set) w
    );
  end loop;

  -- 3. More of any word, if the page would otherwise be short.
  foreach v_word in array v_unread loop
    exit when (select count(distinct h.id) from unnest(hits) h) >= p_max_rows;
    hits := hits || yoke_private.recall_scan(p_scope, v_word, p_queries[v_word], v_max_hits);
  end loop;
end $$;
--! EndIncluded recall/recall_gather.sql
--! Included recall/recall_period_hits.sql
-- The last messages of the period that a question names, as hits of one word. They answer a question that has little
-- else to go by, such as "What did we discuss yesterday?"
create or replace function yoke_private.recall_period_hits(
  p_scope yoke_private.recall_scope, p_word integer, p_max_rows integer
) returns yoke_private.recall_hit[]
language plpgsql stable as $$
begin
  return array(
    select (
      p_word, m.id, m.conversation_id, m.branch_id, m.seq, m.author_participant_id, m.created_at, pg_column_size(m.body)
    )::yoke_private.recall_hit
    from unnest(p_scope.period_forums) f, yoke_private.seq_before(f.id, f.last_seq, upper(p_scope.period)) last_seq (n),
      lateral (
        select * from yoke.messages m
        where m.conversation_id = f.id and m.seq <= last_seq.n order by m.seq desc limit p_max_rows
      ) m
    where p_scope.period @> m.created_at and m.erased_at is null
      and yoke_private.recall_covers(p_scope, m.id, m.branch_id, m.seq)
    limit p_max_rows
  );
end $$;
--! EndIncluded recall/recall_period_hits.sql
--! Included recall/recall_boost.sql
-- What a message's score is multiplied by. It counts double if the question names its speaker, and again if it names
-- its date. The days around count for something, since people tell of things later and live in other time zones.
-- A long message has many words by chance, so it counts less.
create or replace function yoke_private.recall_boost(
  p_is_named boolean, p_period tstzrange, p_created_at timestamptz, p_bytes integer
) returns float8
language sql stable as $$
  select case when p_is_named then 2 else 1 end * case
    when p_period @> p_created_at then 2
    when p_created_at between lower(p_period) - interval '14 hours' and upper(p_period) + interval '3 days' then 1.5
    else 1
  end::float8 / greatest(p_bytes / 1000::float8, 1) ^ 0.2::float8
$$;
--! EndIncluded recall/recall_boost.sql
--! Included recall/recall_shortlist.sql
-- The hits that are worth reading, going by the index alone, with the stints and the words of the speakers that the
-- question names.
create or replace function yoke_private.recall_shortlist(
  p_scope yoke_private.recall_scope, p_question text, p_hits yoke_private.recall_hit[], p_weights float8[],
  p_max_rows integer, out hits yoke_private.recall_hit[], out named_stints uuid[], out name_words text[]
)
language plpgsql stable as $$
declare
  v_question text := yoke_private.search_split(p_question);
begin
  with messages as (
    select h.id, h.conversation_id, h.seq, h.author_id, h.created_at, h.bytes, sum(p_weights[h.word]) as weight
    from (select distinct on (h.id, h.word) * from unnest(p_hits) h) h
    group by h.id, h.conversation_id, h.seq, h.author_id, h.created_at, h.bytes
  ), best as (
    select m.id, m.author_id, yoke_private.recall_boost(false, p_scope.period, m.created_at, m.bytes) * (
      m.weight + 0.2 * least(m.weight * 2, sum(m.weight) over nearby - m.weight)
    ) as score
    from messages m
    window nearby as (partition by m.conversation_id order by m.seq range between 2 preceding and 2 following)
    order by 3 desc, m.id desc limit p_max_rows + 100
  ), speakers as (
    select s.stints, yoke_private.question_names(
      v_question, (select a.metadata ->> 'name' from yoke.actors a where a.id = s.actor_id)
    ) as words
    from (
      select (select p.actor_id from yoke.participants p where p.id = b.author_id) as actor_id, array_agg(b.author_id)
      from (select distinct b.author_id from best b) b group by 1
    ) s (actor_id, stints)
  ), named as (
    select array(select unnest(s.stints) from speakers s where s.words is not null) as stints,
      array(select unnest(s.words) from speakers s) as words
  ), chosen as (
    select array(
      select b.id from best b
      order by b.score * yoke_private.recall_boost(b.author_id = any (n.stints), null, null, 0) desc, b.id desc
      limit p_max_rows
    ) as ids, n.*
    from named n offset 0
  )
  select array(select h from unnest(p_hits) h where h.id = any (c.ids)), c.stints, c.words
  into hits, named_stints, name_words from chosen c;
end $$;
--! EndIncluded recall/recall_shortlist.sql
--! Included recall/recall_score.sql
-- Reads the shortlisted messages and the two on either side of each, and scores them all.
-- A word counts in full for the message that has it, and in part for those nearby: most for what follows a question.
create or replace function yoke_private.recall_score(
  p_scope yoke_private.recall_scope, p_hits yoke_private.recall_hit[], p_words yoke_private.recall_word[],
  p_named_stints uuid[]
) returns table (id uuid, score float8, is_match boolean)
language plpgsql stable as $$
begin
  return query
  with asked as materialized (
    select w.*, 1::bigint << w.ordinality::integer as bit from unnest(p_words) with ordinality w
  ), places as (
    -- Each bit of `words` stands for a word of the question.
    select h.conversation_id, h.seq + step as seq,
      bit_or(case when step = 0 then 1::bigint << h.word else 0 end) as words
    from unnest(p_hits) h, generate_series(-2, 2) step group by 1, 2
  ), read as materialized (
    select m.id, m.conversation_id, m.seq, p.words, m.text like '%?' as is_question, m.bytes < 3000 as is_short,
      case when p_scope.branch_ids is null then m.branch_id end as line,
      ' ' || yoke_private.search_split(left(m.text, 2000)) || ' ' as text,
      yoke_private.recall_boost(m.author_id = any (p_named_stints), p_scope.period, m.created_at, m.bytes) as boost
    from places p, lateral (
      select m.id, m.conversation_id, m.branch_id, m.seq, m.author_participant_id as author_id, m.created_at,
        pg_column_size(m.body) as bytes,
        -- A long message is judged by what the index said of it, and says nothing about its neighbours.
        case when pg_column_size(m.body) < 3000 then yoke_private.search_text(m.body) else '' end as text
      from yoke.messages m
      where m.conversation_id = p.conversation_id and m.seq = p.seq and m.erased_at is null
        and yoke_private.recall_covers(p_scope, m.id, m.branch_id, m.seq)
      limit 1
    ) m
  ), matched as (
    select r.id, r.conversation_id, r.line, r.seq, r.is_question, r.is_short, r.boost, found.pairs,
      r.words | found.words as words
    from read r, yoke_private.search_vector(r.text) vector, lateral (
      select coalesce(bit_or(w.bit), 0) as words,
        coalesce(sum(w.weight) filter (where strpos(r.text, w.pair) > 0), 0) as pairs
      from asked w where vector @@ w.query
    ) found
  ), placed as (
    select m.id, m.boost, m.words, m.pairs,
      bit_or(m.words) filter (where m.is_question) over (nearby range between 1 preceding and 1 preceding) as posed,
      bit_or(m.words) filter (where m.is_short) over (nearby range between 2 preceding and 1 preceding) as earlier,
      bit_or(m.words) filter (where m.is_short) over (nearby range between 1 following and 2 following) as later
    from matched m window nearby as (partition by m.conversation_id, m.line order by m.seq)
  )
  select p.id, p.boost * (p.pairs / 2 + s.weight), p.words <> 0
  from placed p, lateral (
    select sum(w.weight * case
      when p.words & w.bit <> 0 then 1
      when p.posed & w.bit <> 0 then 0.8
      when p.earlier & w.bit <> 0 then 0.55
      when p.later & w.bit <> 0 then 0.35
    end::float8) as weight
    from asked w
  ) s
  where s.weight is not null;
end $$;
--! EndIncluded recall/recall_score.sql
--! Included recall/recall_rank.sql
-- The ids of the messages that best answer a question, best first. Scores compare only within one call.
-- With `p_matches_only`, it leaves out those that score by their neighbours alone.
create or replace function yoke_private.recall_rank(
  p_tenant_id text, p_viewer_id uuid, p_question text, p_conversation_id uuid, p_branch_id uuid, p_before_id uuid,
  p_max_rows integer, p_matches_only boolean default false, p_time_zone text default 'UTC'
) returns table (id uuid, score float8)
language plpgsql stable as $$
declare
  v_parts record := yoke_private.question_parts(p_question);
  v_scope yoke_private.recall_scope := yoke_private.recall_scope_of(
    p_tenant_id, p_viewer_id, p_conversation_id, p_branch_id, p_before_id,
    yoke_private.question_period(v_parts.wanted, p_time_zone)
  );
  v_filter yoke_private.search_term[] :=
    case when v_parts.filter is not null then yoke_private.search_terms(v_parts.filter) end;
  v_required tsquery := yoke_private.search_tsquery(v_filter);
  v_shortlist_size constant integer := p_max_rows + 20;
  v_queries tsquery[];
  v_words yoke_private.recall_word[];
  v_hits yoke_private.recall_hit[];
  v_weights float8[];
  v_named_stints uuid[];
  v_name_words text[];
  v_given uuid[] := '{}';
  v_reading interval := '0';
  v_is_match boolean;
  v_has_phrase boolean := exists (select from unnest(v_filter) t where not t.negated);
begin
  -- 1. Ask the index for each word. The period counts as one more, of little weight.
  select coalesce(array_agg(coalesce(w.query && v_required, w.query) order by w.place), '{}'),
    array_agg((w.word, null, w.query, w.pair)::yoke_private.recall_word order by w.place)
  into v_queries, v_words
  from (
    select *, case when lag(w.place) over said = w.place - 1 then format(' %s %s ', lag(w.word) over said, w.word) end
    from yoke_private.question_words(v_parts.wanted) w window said as (order by w.place)
  ) w (place, word, forms, query, pair);
  select * into v_hits, v_weights from yoke_private.recall_gather(v_scope, v_queries, p_max_rows);
  if v_scope.period is not null then
    v_words := v_words || (null, null, null, null)::yoke_private.recall_word;
    v_weights := v_weights || 0.5::float8;
    v_hits := v_hits || yoke_private.recall_period_hits(v_scope, cardinality(v_words), v_shortlist_size);
  end if;

  -- 2. Keep the best. A speaker's name in a text is mostly someone greeting them, so it then weighs less.
  select * into v_hits, v_named_stints, v_name_words
  from yoke_private.recall_shortlist(v_scope, v_parts.wanted, v_hits, v_weights, v_shortlist_size);
  for v_word in 1..coalesce(cardinality(v_words), 0) loop
    v_words[v_word].weight := v_weights[v_word]
      * case when v_words[v_word].word = any (v_name_words) then 0.3 else 1 end;
  end loop;

  -- 3. Score them and their neighbours by their text, and give those that pass the filter. The index knows nothing of
  -- word order, so near misses may have crowded a phrase out. Other messages with its words come next.
  for id, score in
    (
      select s.id, s.score from yoke_private.recall_score(v_scope, v_hits, v_words, v_named_stints) s
      where s.is_match or not p_matches_only order by s.score desc, s.id desc
    ) union all (
      select h.id, 0 from unnest(yoke_private.recall_scan(v_scope, 0, v_required)) h
      where v_has_phrase order by h.id desc
    ) union all (
      select h.id, 0 from unnest(yoke_private.recall_scan(v_scope, 0, v_required, 1000)) h where v_has_phrase
    )
  loop
    continue when id = any (v_given);
    if v_filter is not null then
      select r.* into v_reading, v_is_match
      from yoke.messages m, yoke_private.search_read(m.body, v_filter, v_reading) r where m.id = recall_rank.id;
      continue when not v_is_match;
    end if;
    return next;
    v_given := v_given || id;
    exit when cardinality(v_given) = p_max_rows;
  end loop;

  -- 4. If the page is still short, only a search can tell whether the phrase was said.
  if v_has_phrase and cardinality(v_given) < p_max_rows then
    return query select m.id, 0::float8 from yoke.conversation_search(
      p_tenant_id, p_viewer_id, v_parts.filter, p_conversation_id, p_branch_id, p_before_id, p_max_rows
    ) m
    where m.id <> all (v_given) limit p_max_rows - cardinality(v_given);
  end if;
end $$;

call yoke_private.pin_plans('yoke_private.recall_rank');
--! EndIncluded recall/recall_rank.sql
--! Included recall/conversation_recall.sql
create or replace function yoke.conversation_recall(
  tenant_id text, viewer_actor_id uuid, query text, conversation_id uuid default null, max_rows integer default 10,
  branch_id uuid default null
) returns setof yoke.messages
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
begin
  return query select m.* from yoke_private.recall_rank(
    tenant_id, viewer_actor_id, query, conversation_id, branch_id, null,
    yoke_private.check_page(coalesce(max_rows, 10)),
    p_time_zone => yoke_private.time_zone_of(tenant_id, viewer_actor_id)
  ) with ordinality r, yoke_private.message_by_id(r.id) m
  order by r.ordinality;
end $$;

comment on function yoke.conversation_recall is
  'The messages that best answer a question in plain words, best first: in one timeline of a forum, or else in all '
  'the forums where the viewer is active.';
call yoke_private.allow('member', 'yoke.conversation_recall');
call yoke_private.pin_plans('yoke.conversation_recall');
--! EndIncluded recall/conversation_recall.sql
--! Included recall/history_search.sql
-- What `search_history` shows an agent: the best matches, numbered from 1, each with the nearest text on either side
-- of it on its timeline. `side` is 0 for the match itself, -1 before it and 1 after it.
create or replace function yoke_private.history_search(
  p_tenant_id text, p_viewer_id uuid, p_question text, p_conversation_id uuid, p_branch_id uuid, p_before_id uuid,
  p_max_rows integer, p_requester_id uuid
) returns table (
  place integer, side integer, id uuid, created_at timestamptz, text text,
  author_id uuid, author_name text, by_agent boolean
)
language plpgsql stable as $$
begin
  return query
  select r.ordinality::integer, m.side, m.id, m.created_at,
    case when m.side = 0 then m.text else left(m.text, 1000) end, a.id, a.metadata ->> 'name', a.is_agent
  from yoke_private.recall_rank(
    p_tenant_id, p_viewer_id, p_question, p_conversation_id, p_branch_id, p_before_id, p_max_rows,
    p_matches_only => true, p_time_zone => yoke_private.time_zone_of(p_tenant_id, p_requester_id)
  ) with ordinality r,
    yoke_private.message_by_id(r.id) found,
    coalesce(case when p_conversation_id is null then found.branch_id end, p_branch_id) line,
    lateral (
      select distinct on (1) sign(n.seq - found.seq)::integer as side, n.*, text.whole as text
      from (
        select * from yoke_private.timeline_last(found.conversation_id, line, found.seq + 1, 4)
        union all
        select * from yoke_private.timeline_first(found.conversation_id, line, found.seq, null, 3)
      ) n, yoke_private.search_text(n.body) text (whole)
      where n.id = found.id or text.whole <> '' and (p_before_id is null or n.id < p_before_id)
      order by 1, abs(n.seq - found.seq)
    ) m
    left join lateral (
      select * from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id) limit 1
    ) a on true
  order by 1, 2;
end $$;

call yoke_private.pin_plans('yoke_private.history_search');
--! EndIncluded recall/history_search.sql
--! Included refusals/monologue_suspects.sql
-- The messages that a refused prompt could do without: all but this turn's own, and the input that a later one is to
-- answer. `unseen` are those of them that no stored step has seen, and so the likeliest to be at fault.
create or replace function yoke_private.monologue_suspects(
  p_monologue_id uuid, p_turn_id uuid, p_last_seq integer, out unseen integer[], out history integer[]
)
language sql stable as $$
  select
    array_agg(m.seq order by m.seq) filter (
      where (
        coalesce((m.trace ->> 'shownFrom')::integer, m.seq) > coalesce(step.saw_seq, 0)
        or (m.trace ->> 'heldBy')::uuid = step.turn_id
      )
        and m.trace -> 'sawSeq' is null and m.trace ->> 'note' is distinct from 'summary'
    ),
    array_agg(m.seq order by m.seq)
  from yoke.messages m left join (
    select (s.trace ->> 'sawSeq')::integer as saw_seq, s.turn_id from yoke.messages s
    where s.conversation_id = p_monologue_id and s.trace ? 'sawSeq' order by s.seq desc limit 1
  ) step on true
  where m.conversation_id = p_monologue_id and m.seq <= p_last_seq and m.erased_at is null
    and coalesce(m.turn_id <> p_turn_id, m.gate is distinct from 'answer')
    and m.trace -> 'refused' is null and m.trace ->> 'note' is distinct from 'failure'
$$;

call yoke_private.pin_plans('yoke_private.monologue_suspects');
--! EndIncluded refusals/monologue_suspects.sql
--! Included reviews/held_replies.sql
create or replace view yoke.held_replies as
select r.id, r.tenant_id, coalesce(j.root_id, j.forum_id) as conversation_id,
  coalesce(m.trace ->> 'sentText', m.trace ->> 'citedText', yoke_private.body_text(m.body), '') as text, r.reason,
  (
    select coalesce(jsonb_agg(jsonb_build_object(
      'name', p.part -> 'name', 'input', coalesce(p.part -> 'checkedInput', p.part -> 'input')
    ) order by p.position), '[]')
    from jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
    where p.part ->> 'type' = 'tool_call'
  ) as calls,
  j.branch_id, j.actor_id, r.turn_id, r.message_id, r.created_at, r.due_at as expires_at,
  (select t.requester_actor_id from yoke_private.live_turns t where t.id = r.turn_id) as requester_actor_id,
  case when j.root_id is not null then j.forum_id end as child_conversation_id
from yoke_private.reviews r,
  -- Each `limit 1` makes a join one lookup by key.
  lateral (
    select j.forum_id, j.root_id, j.branch_id, j.actor_id from yoke_private.joins j where j.id = r.join_id limit 1
  ) j,
  lateral (select * from yoke.messages m where m.id = r.message_id limit 1) m
where r.due_at is not null;

comment on view yoke.held_replies is 'The replies that wait for reply_release or reply_discard.';
comment on column yoke.held_replies.conversation_id is 'The forum, also for a reply in one of its children.';
comment on column yoke.held_replies.child_conversation_id is 'The child in which the reply was written, if any.';
comment on column yoke.held_replies.text is 'As the reviews left it. Empty if the step has only calls.';
comment on column yoke.held_replies.calls is 'The step''s calls, each {name, input}. They run only after a release.';
comment on column yoke.held_replies.message_id is 'The step, in the monologue.';
call yoke_private.allow('app', 'yoke.held_replies');
--! EndIncluded reviews/held_replies.sql
--! Included reviews/review_store.sql
-- Records the verdict on a step that has just been stored, and acts on one that stops the step.
-- `review` is {reason, notice, holdTimeoutMs}. The verdict itself is in the step's trace, where egress reads it.
create or replace function yoke_private.review_store(p_step yoke.messages, p_change yoke_private.step_change)
returns void
language plpgsql as $$
declare
  v_turn yoke_private.live_turns := (select t from yoke_private.live_turn_by_id(p_step.turn_id) t);
  v_verdict text := p_step.trace ->> 'verdict';
  v_reason text := p_change.review ->> 'reason';
  v_id uuid;
begin
  if v_verdict = 'retry' and 2 = (
    select count(*) from yoke_private.reviews r
    where r.turn_id = v_turn.id and r.step >= v_turn.steps - 2 and r.step > v_turn.steps_before_retry
      and r.verdict = 'retry'
  ) then
    v_verdict := 'block';
    v_reason := concat_ws(' ', 'It was sent back twice, and was still not accepted.', v_reason);
    update yoke.messages m set trace = m.trace - 'feedback' || '{"verdict": "block"}' where m.id = p_step.id;
  end if;

  insert into yoke_private.reviews (tenant_id, join_id, turn_id, message_id, step, verdict, reason, calls, due_at)
  values (
    v_turn.tenant_id, v_turn.join_id, v_turn.id, p_step.id, v_turn.steps, v_verdict, v_reason,
    case when v_verdict = 'hold' then p_change.calls end,
    case when v_verdict = 'hold'
      then yoke_private.clock() + (p_change.review ->> 'holdTimeoutMs')::float8 * interval '1 millisecond'
    end
  )
  returning id into v_id;

  if v_verdict = 'hold' then
    update yoke_private.live_turns t set open_calls = 0 where t.id = v_turn.id;
    perform yoke_private.turn_release(v_turn.id, 'waiting');
    perform yoke_private.emit_with_root(
      j.tenant_id, j.forum_id, 'agent.reply.held', jsonb_build_object('replyId', v_id, 'turnId', v_turn.id)
    )
    from yoke_private.join_by_id(v_turn.join_id) j;
  elsif v_verdict = 'retry' then
    perform yoke_private.step_refuse_calls(p_step, p_change.calls, 'a review sent your answer back');
  elsif v_verdict = 'block' then
    perform yoke_private.step_refuse_calls(p_step, p_change.calls, 'a review blocked your answer');
    perform yoke_private.turn_stop(
      v_turn, 'failed', concat_ws(': ', 'A review blocked the reply', v_reason), p_change.review ->> 'notice'
    );
  end if;
end $$;
--! EndIncluded reviews/review_store.sql
--! Included reviews/reply_settle.sql
-- Ends the hold on a reply whose monologue is locked, and tells the app.
create or replace function yoke_private.reply_settle(p_reply yoke_private.reviews, p_outcome text, p_decided_by text)
returns void
language plpgsql as $$
begin
  update yoke_private.reviews r set
    due_at = null, calls = null, outcome = p_outcome, decided_by = p_decided_by, decided_at = yoke_private.clock()
  where r.id = p_reply.id;
  perform yoke_private.emit_with_root(
    j.tenant_id, j.forum_id,
    case when p_outcome in ('released', 'edited') then 'agent.reply.released' else 'agent.reply.discarded' end,
    jsonb_build_object('replyId', p_reply.id, 'turnId', p_reply.turn_id, 'outcome', p_outcome)
  )
  from yoke_private.join_by_id(p_reply.join_id) j;
end $$;
--! EndIncluded reviews/reply_settle.sql
--! Included reviews/reply_list_held.sql
create or replace function yoke.reply_list_held(
  tenant_id text, conversation_id uuid default null, before_id uuid default null, max_rows integer default 100
) returns setof yoke.held_replies
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is null then
    v_ids := array(
      select r.id from yoke_private.reviews r
      where r.tenant_id = tenant_id and r.due_at is not null and r.id < before_id
      order by r.id desc limit max_rows
    );
  else
    -- A held reply is the latest step of a live turn.
    v_ids := array(
      select r.id
      from unnest(yoke_private.with_children(array[conversation_id])) f (id),
        unnest(yoke_private.forum_joins(tenant_id, f.id)) listed (id), yoke_private.join_by_id(listed.id) j,
        lateral (select * from yoke_private.live_turns t where t.monologue_id = j.monologue_id limit 1) t,
        lateral (select * from yoke_private.reviews r where r.turn_id = t.id and r.step = t.steps limit 1) r
      where r.due_at is not null and r.id < before_id
      order by r.id desc limit max_rows
    );
  end if;
  return query
    select h.*
    from unnest(v_ids) listed (id), lateral (select * from yoke.held_replies h where h.id = listed.id limit 1) h
    order by h.id desc;
end $$;

comment on function yoke.reply_list_held is
  'A page of the held replies of a tenant, or of a forum and its children, newest first.';
call yoke_private.allow('app', 'yoke.reply_list_held');
call yoke_private.pin_plans('yoke.reply_list_held');
--! EndIncluded reviews/reply_list_held.sql

-- yoke-step: wait

-- yoke-step: change Drop what explain_copy replaces
drop function if exists yoke_private.explain_text;
drop function if exists yoke_private.explain_files;

-- yoke-step: wait

-- yoke-step: change Drop the earlier search index
drop index if exists yoke.messages_search;
drop function if exists yoke_private.search_words;
drop function if exists yoke_private.search_plain;

-- yoke-step: wait

-- yoke-step: change Drop the carry that knew no personal summary
drop function if exists yoke_private.monologue_carry(uuid, yoke_private.joins, text, integer[]);
