--
-- PostgreSQL database dump
--



SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: yoke; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA yoke;


--
-- Name: SCHEMA yoke; Type: COMMENT; Schema: -; Owner: -
--

COMMENT ON SCHEMA yoke IS 'Conversations between people and AI agents.';


--
-- Name: yoke_private; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA yoke_private;


--
-- Name: yoke_worker; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA yoke_worker;


--
-- Name: SCHEMA yoke_worker; Type: COMMENT; Schema: -; Owner: -
--

COMMENT ON SCHEMA yoke_worker IS 'Yoke''s own Graphile Worker queue.';


--
-- Name: draft; Type: TYPE; Schema: yoke_private; Owner: -
--

CREATE TYPE yoke_private.draft AS (
	tenant_id text,
	conversation_id uuid,
	body jsonb,
	type text,
	author_participant_id uuid,
	branch_id uuid,
	relations jsonb,
	source_message_id uuid,
	turn_id uuid,
	in_monologue boolean,
	gate text,
	trace jsonb
);


--
-- Name: finding; Type: TYPE; Schema: yoke_private; Owner: -
--

CREATE TYPE yoke_private.finding AS (
	at timestamp with time zone,
	event text,
	detail text,
	turn_id uuid,
	message_id uuid
);


--
-- Name: search_term; Type: TYPE; Schema: yoke_private; Owner: -
--

CREATE TYPE yoke_private.search_term AS (
	alternative integer,
	negated boolean,
	forms text[]
);


--
-- Name: turn_change; Type: TYPE; Schema: yoke_private; Owner: -
--

CREATE TYPE yoke_private.turn_change AS (
	"turnId" uuid,
	fence integer,
	step jsonb,
	results jsonb,
	swap jsonb,
	failure jsonb,
	release jsonb,
	refused integer[],
	spent jsonb
);


--
-- Name: job_spec; Type: TYPE; Schema: yoke_worker; Owner: -
--

CREATE TYPE yoke_worker.job_spec AS (
	identifier text,
	payload json,
	queue_name text,
	run_at timestamp with time zone,
	max_attempts smallint,
	job_key text,
	priority smallint,
	flags text[]
);


--
-- Name: refund(jsonb, jsonb); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.refund(input jsonb, context jsonb) RETURNS jsonb
    LANGUAGE sql SECURITY DEFINER
    AS $$ insert into public.refunds values (context ->> 'tenantId') returning '"refunded"'::jsonb $$;


--
-- Name: access_confine(text, uuid, text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.access_confine(tenant_id text, actor_id uuid, function_name text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
begin
  if not exists (select from yoke_private.access_rules r where r.object = 'yoke.' || function_name and r.level = 'member') then
    raise exception 'a member cannot call %', function_name using errcode = 'YK403';
  end if;
  if not exists (select from yoke.actors a where a.id = actor_id and a.tenant_id = access_confine.tenant_id) then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  perform set_config('yoke.level', 'member', true), set_config('yoke.tenant_id', tenant_id, true), set_config('yoke.actor_id', actor_id::text, true);
end $$;


--
-- Name: FUNCTION access_confine(tenant_id text, actor_id uuid, function_name text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.access_confine(tenant_id text, actor_id uuid, function_name text) IS 'Lets a trusted connection call one function for an actor: refuses a function that members may not call, and applies a member''s rules until the transaction ends.';


--
-- Name: access_grant(text, text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.access_grant(role text, level text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
  if level is null or level not in ('app', 'member') then
    raise exception 'level must be app or member, not %', quote_nullable(level) using errcode = 'YK400';
  end if;
  perform yoke_private.access_apply(yoke_private.check_grantee(role), level);
end $$;


--
-- Name: FUNCTION access_grant(role text, level text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.access_grant(role text, level text) IS 'Gives an existing role a level, replacing the one it had. app calls the API and reads the tables of all tenants. member acts as the one actor that the settings yoke.tenant_id and yoke.actor_id name.';


--
-- Name: access_revoke(text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.access_revoke(role text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
  perform yoke_private.access_apply(yoke_private.check_grantee(role), null);
end $$;


--
-- Name: FUNCTION access_revoke(role text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.access_revoke(role text) IS 'Takes away all that access_grant gave a role.';


--
-- Name: agent_compact(text, uuid, uuid, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.agent_compact(tenant_id text, conversation_id uuid, actor_id uuid, branch_id uuid DEFAULT NULL::uuid) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
declare
  v_stint yoke.participants := yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id);
begin
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  perform yoke_private.compaction_request(array[(yoke_private.lock_monologue(j.id)).monologue_id])
  from yoke_private.joins j
  where j.forum_id = conversation_id and j.forum_participant_id = v_stint.id and j.branch_id is not distinct from branch_id;
end $$;


--
-- Name: FUNCTION agent_compact(tenant_id text, conversation_id uuid, actor_id uuid, branch_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.agent_compact(tenant_id text, conversation_id uuid, actor_id uuid, branch_id uuid) IS 'Asks a worker to replace the agent''s monologue with a summary and the recent turns. agent.monologue.compacted follows, unless there is nothing to summarise.';


--
-- Name: new_id(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.new_id() RETURNS uuid
    LANGUAGE plpgsql
    AS $$
declare
  v_ticks bigint := date_part('epoch', clock_timestamp()) * 1000 * 4096;
begin
  return encode(
    int8send(((v_ticks >> 12) << 16) | x'7000'::int | (v_ticks & 4095)) || substr(uuid_send(gen_random_uuid()), 9),
    'hex'
  );
end $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: actors; Type: TABLE; Schema: yoke; Owner: -
--

CREATE TABLE yoke.actors (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    tenant_id text NOT NULL,
    key text,
    is_agent boolean DEFAULT false NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: TABLE actors; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON TABLE yoke.actors IS 'A chat identity: a person, a system or an agent. Its display name is metadata.name.';


--
-- Name: COLUMN actors.key; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.actors.key IS 'The app''s own id for this actor.';


--
-- Name: agent_create(text, text, jsonb); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.agent_create(tenant_id text, name text, config jsonb DEFAULT NULL::jsonb) RETURNS SETOF yoke.actors
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  config := case when config <> 'null' then yoke_private.check_object('config', config) end;
  with instance as (
    insert into yoke.actor_instances as i (tenant_id, actor_id, name, config)
    values (yoke_private.check_name('tenant_id', tenant_id), yoke_private.new_id(), yoke_private.check_name('name', name), config)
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


--
-- Name: FUNCTION agent_create(tenant_id text, name text, config jsonb); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.agent_create(tenant_id text, name text, config jsonb) IS 'Creates the tenant''s agent of this name, or returns it. A config replaces the stored one, and null keeps it.';


--
-- Name: actor_instances; Type: TABLE; Schema: yoke; Owner: -
--

CREATE TABLE yoke.actor_instances (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    tenant_id text NOT NULL,
    actor_id uuid NOT NULL,
    name text NOT NULL,
    config jsonb,
    version integer DEFAULT 1 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: TABLE actor_instances; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON TABLE yoke.actor_instances IS 'The agent behind an actor. People have none.';


--
-- Name: COLUMN actor_instances.config; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.actor_instances.config IS 'Overlays the entry of this name in the worker''s configuration file.';


--
-- Name: COLUMN actor_instances.version; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.actor_instances.version IS 'Rises when the config is replaced.';


--
-- Name: agent_list(text, uuid, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.agent_list(tenant_id text, after_id uuid DEFAULT NULL::uuid, max_rows integer DEFAULT 100) RETURNS SETOF yoke.actor_instances
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  return query select * from yoke.actor_instances i where i.tenant_id = tenant_id and i.id > yoke_private.page_after(after_id)
    order by i.id limit yoke_private.check_page(max_rows);
end $$;


--
-- Name: FUNCTION agent_list(tenant_id text, after_id uuid, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.agent_list(tenant_id text, after_id uuid, max_rows integer) IS 'A page of a tenant''s agents with their stored configs, oldest first.';


--
-- Name: conversations; Type: TABLE; Schema: yoke; Owner: -
--

CREATE TABLE yoke.conversations (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    tenant_id text NOT NULL,
    key text,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    join_id uuid,
    generation integer,
    last_seq integer DEFAULT 0 NOT NULL,
    last_message_at timestamp with time zone,
    erasures integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
)
WITH (fillfactor='70');


--
-- Name: TABLE conversations; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON TABLE yoke.conversations IS 'A forum that people see, or an agent''s private monologue.';


--
-- Name: COLUMN conversations.key; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.conversations.key IS 'The app''s own id for this conversation.';


--
-- Name: COLUMN conversations.join_id; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.conversations.join_id IS 'Null for a forum. For a monologue, the agent''s join that owns it.';


--
-- Name: COLUMN conversations.generation; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.conversations.generation IS 'For a monologue, how many compactions came before it.';


--
-- Name: COLUMN conversations.last_seq; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.conversations.last_seq IS 'The seq of the latest message.';


--
-- Name: COLUMN conversations.erasures; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.conversations.erasures IS 'Rises when a message is erased, or marked as refused or withheld, so that a cached transcript is read again.';


--
-- Name: joins; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.joins (
    id uuid NOT NULL,
    tenant_id text NOT NULL,
    forum_id uuid NOT NULL,
    branch_id uuid,
    actor_id uuid NOT NULL,
    forum_participant_id uuid NOT NULL,
    monologue_id uuid NOT NULL,
    monologue_participant_id uuid NOT NULL,
    state text NOT NULL,
    CONSTRAINT joins_state_check CHECK ((state = ANY (ARRAY['active'::text, 'paused'::text, 'left'::text])))
);


--
-- Name: monologues; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.monologues AS
 SELECT c.id,
    c.tenant_id,
    j.forum_id AS conversation_id,
    j.branch_id,
    j.actor_id,
    j.forum_participant_id,
        CASE
            WHEN (c.id = j.monologue_id) THEN j.state
            ELSE 'compacted'::text
        END AS state,
    c.generation,
    c.created_at
   FROM (yoke.conversations c
     JOIN yoke_private.joins j ON ((j.id = c.join_id)));


--
-- Name: VIEW monologues; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.monologues IS 'Which monologue belongs to which agent, forum and branch.';


--
-- Name: COLUMN monologues.conversation_id; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.monologues.conversation_id IS 'The forum.';


--
-- Name: COLUMN monologues.state; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.monologues.state IS 'active, paused, left, or compacted once a newer monologue has replaced it.';


--
-- Name: agent_list_monologues(text, uuid, uuid, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.agent_list_monologues(tenant_id text, conversation_id uuid, before_id uuid DEFAULT NULL::uuid, max_rows integer DEFAULT 100) RETURNS SETOF yoke.monologues
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  perform yoke_private.find_conversation(tenant_id, conversation_id);
  return query select * from (select * from yoke.monologues m where m.conversation_id = conversation_id offset 0) m
    where m.id < yoke_private.page_before(before_id) order by m.id desc limit yoke_private.check_page(max_rows);
end $$;


--
-- Name: FUNCTION agent_list_monologues(tenant_id text, conversation_id uuid, before_id uuid, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.agent_list_monologues(tenant_id text, conversation_id uuid, before_id uuid, max_rows integer) IS 'A page of a forum''s monologues, newest first.';


--
-- Name: follow_ups; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.follow_ups (
    call_id uuid NOT NULL,
    tenant_id text NOT NULL,
    join_id uuid NOT NULL,
    run_at timestamp with time zone NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: schedules; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.schedules (
    id uuid NOT NULL,
    tenant_id text NOT NULL,
    join_id uuid NOT NULL,
    prompt text NOT NULL,
    cron text,
    time_zone text NOT NULL,
    next_run_at timestamp with time zone NOT NULL,
    last_run_at timestamp with time zone,
    paused boolean NOT NULL,
    error text,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);


--
-- Name: schedules; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.schedules AS
 SELECT s.id,
    s.tenant_id,
    j.forum_id AS conversation_id,
    j.branch_id,
    j.actor_id,
    s.prompt,
    s.cron,
    s.time_zone,
    s.next_run_at,
    s.last_run_at,
    s.paused,
    (EXISTS ( SELECT
           FROM yoke_private.follow_ups f
          WHERE (f.call_id = s.id))) AS by_agent,
    s.error,
    s.created_at
   FROM (yoke_private.schedules s
     JOIN yoke_private.joins j ON (((j.id = s.join_id) AND (j.tenant_id = s.tenant_id))));


--
-- Name: VIEW schedules; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.schedules IS 'The timers that have yet to fire.';


--
-- Name: COLUMN schedules.cron; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.schedules.cron IS 'Null for a timer that fires once.';


--
-- Name: COLUMN schedules.next_run_at; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.schedules.next_run_at IS 'In the past while the timer waits for a worker, or for its paused or busy agent.';


--
-- Name: COLUMN schedules.by_agent; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.schedules.by_agent IS 'The agent set it with schedule_follow_up.';


--
-- Name: COLUMN schedules.error; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.schedules.error IS 'Why the timer has stopped: the server no longer knows its time zone.';


--
-- Name: agent_list_schedules(text, uuid, uuid, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.agent_list_schedules(tenant_id text, conversation_id uuid, after_id uuid DEFAULT NULL::uuid, max_rows integer DEFAULT 100) RETURNS SETOF yoke.schedules
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
begin
  perform yoke_private.find_conversation(tenant_id, conversation_id);
  return query select * from yoke.schedules s where s.conversation_id = conversation_id and (after_id is null or s.id > after_id)
    order by s.id limit yoke_private.check_page(coalesce(max_rows, 100));
end $$;


--
-- Name: FUNCTION agent_list_schedules(tenant_id text, conversation_id uuid, after_id uuid, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.agent_list_schedules(tenant_id text, conversation_id uuid, after_id uuid, max_rows integer) IS 'A page of a forum''s timers, oldest first.';


--
-- Name: agent_pause(text, uuid, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.agent_pause(tenant_id text, conversation_id uuid, actor_id uuid) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  select yoke_private.stint_set_state(yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id), 'paused')
$$;


--
-- Name: FUNCTION agent_pause(tenant_id text, conversation_id uuid, actor_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.agent_pause(tenant_id text, conversation_id uuid, actor_id uuid) IS 'Hands a forum to people: the agent''s turn is cancelled, and it reads along in silence until agent_resume.';


--
-- Name: agent_resume(text, uuid, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.agent_resume(tenant_id text, conversation_id uuid, actor_id uuid) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  select yoke_private.stint_set_state(yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id), 'active')
$$;


--
-- Name: FUNCTION agent_resume(tenant_id text, conversation_id uuid, actor_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.agent_resume(tenant_id text, conversation_id uuid, actor_id uuid) IS 'Lets a paused agent answer again. What was posted meanwhile stays context.';


--
-- Name: agent_schedule(text, uuid, uuid, text, timestamp with time zone, text, text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.agent_schedule(tenant_id text, conversation_id uuid, actor_id uuid, prompt text, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, cron text DEFAULT NULL::text, time_zone text DEFAULT 'UTC'::text, branch_id uuid DEFAULT NULL::uuid) RETURNS SETOF yoke.schedules
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_id uuid := yoke_private.new_id();
  v_stint yoke.participants;
begin
  time_zone := yoke_private.check_time_zone(coalesce(time_zone, 'UTC'));
  perform yoke_private.lock_conversation(tenant_id, conversation_id);
  v_stint := yoke_private.find_agent_stint(tenant_id, conversation_id, actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
    perform yoke_private.join_branch(conversation_id, branch_id);
  end if;
  perform yoke_private.schedule_add(v_id, j, prompt, run_at, cron, time_zone) from yoke_private.joins j
  where coalesce(j.branch_id, j.forum_id) = coalesce(branch_id, conversation_id) and j.forum_participant_id = v_stint.id;
  return query select * from yoke.schedules s where s.id = v_id;
end $$;


--
-- Name: FUNCTION agent_schedule(tenant_id text, conversation_id uuid, actor_id uuid, prompt text, run_at timestamp with time zone, cron text, time_zone text, branch_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.agent_schedule(tenant_id text, conversation_id uuid, actor_id uuid, prompt text, run_at timestamp with time zone, cron text, time_zone text, branch_id uuid) IS 'Sets a timer that gives the agent this prompt, once at run_at or on a five-field cron schedule in time_zone. Each firing starts one turn.';


--
-- Name: agent_unschedule(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.agent_unschedule(tenant_id text, schedule_id uuid) RETURNS SETOF yoke.schedules
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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


--
-- Name: FUNCTION agent_unschedule(tenant_id text, schedule_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.agent_unschedule(tenant_id text, schedule_id uuid) IS 'Removes a timer of yoke.schedules, and returns it. A firing that has happened keeps its turn.';


--
-- Name: blobs; Type: TABLE; Schema: yoke; Owner: -
--

CREATE TABLE yoke.blobs (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    tenant_id text NOT NULL,
    mime_type text NOT NULL,
    size_bytes bigint NOT NULL,
    sha256 text NOT NULL,
    storage_key text NOT NULL,
    filename text,
    width integer,
    height integer,
    duration_ms integer,
    uploader_actor_id uuid,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: TABLE blobs; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON TABLE yoke.blobs IS 'What is known about a file whose bytes are in object storage.';


--
-- Name: COLUMN blobs.storage_key; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.blobs.storage_key IS 'The object''s path below the tenant''s own prefix.';


--
-- Name: blob_get(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.blob_get(tenant_id text, blob_id uuid) RETURNS SETOF yoke.blobs
    LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
declare
  v_actor_id uuid := yoke_private.member_actor(tenant_id);
begin
  return query select * from yoke.blobs b
    where b.id = blob_id and b.tenant_id = tenant_id and (v_actor_id is null or yoke_private.can_see_blob(tenant_id, blob_id, v_actor_id));
  if not found then
    raise exception 'blob % was not found', blob_id using errcode = 'YK404';
  end if;
end $$;


--
-- Name: FUNCTION blob_get(tenant_id text, blob_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.blob_get(tenant_id text, blob_id uuid) IS 'Looks a blob up. A member finds only its own uploads, and those used in a conversation that it is in.';


--
-- Name: blob_path(text, text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.blob_path(tenant_id text, storage_key text) RETURNS text
    LANGUAGE sql STABLE STRICT SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
  select 'tenants/' || regexp_replace(encode(convert_to(tenant_id, 'UTF8'), 'hex'), '.{200}(?!$)', '\&-/', 'g') || '/' || storage_key
$_$;


--
-- Name: FUNCTION blob_path(tenant_id text, storage_key text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.blob_path(tenant_id text, storage_key text) IS 'Where a blob''s bytes belong: the object''s key in the bucket, or the file''s path in the storage folder.';


--
-- Name: blob_register(text, text, bigint, text, text, text, integer, integer, integer, jsonb, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.blob_register(tenant_id text, mime_type text, size_bytes bigint, sha256 text, storage_key text, filename text DEFAULT NULL::text, width integer DEFAULT NULL::integer, height integer DEFAULT NULL::integer, duration_ms integer DEFAULT NULL::integer, metadata jsonb DEFAULT '{}'::jsonb, uploader_actor_id uuid DEFAULT NULL::uuid) RETURNS SETOF yoke.blobs
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $_$
#variable_conflict use_variable
declare
  v_refusal text := case
    when yoke_private.check_name('mime_type', mime_type) collate "C" !~ '^[\w.+-]+/[\w.+-]+( *;[ -~]*)?$' then 'mime_type must look like image/png'
    when size_bytes is null or size_bytes < 0 then 'size_bytes must be zero or more'
    when sha256 is null or sha256 !~* '^[0-9a-f]{64}$' then 'sha256 must be 64 hexadecimal digits'
    when yoke_private.check_name('storage_key', storage_key) ~ '(^|/)\.{0,2}(/|$)|[\\[:cntrl:]]'
      then 'storage_key must be a relative path without empty, "." or ".." segments, backslashes or control characters'
    when least(width, height, duration_ms) < 0 then 'width, height and duration_ms must be zero or more'
  end;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  end if;
  if octet_length(filename) > 1024 then
    raise exception 'filename is % bytes long; the limit is 1024', octet_length(filename) using errcode = 'YK413';
  end if;
  if uploader_actor_id is not null and not exists (select from yoke.actors a where a.id = uploader_actor_id and a.tenant_id = tenant_id) then
    raise exception 'actor % was not found', uploader_actor_id using errcode = 'YK404';
  end if;
  return query
    insert into yoke.blobs as b (
      tenant_id, mime_type, size_bytes, sha256, storage_key, filename, width, height, duration_ms, metadata, uploader_actor_id
    ) values (
      yoke_private.check_name('tenant_id', tenant_id), mime_type, size_bytes, lower(sha256), storage_key, filename, width, height,
      duration_ms, yoke_private.check_object('metadata', coalesce(metadata, '{}')), uploader_actor_id
    )
    on conflict do nothing returning b.*;
  if found then
    return;
  end if;
  return query select * from yoke.blobs b
    where b.tenant_id = tenant_id and b.storage_key = storage_key and b.sha256 = lower(sha256) and b.size_bytes = size_bytes;
  if not found then
    raise exception 'storage_key % already names a blob with other content', quote_literal(storage_key) using errcode = 'YK409';
  end if;
end $_$;


--
-- Name: FUNCTION blob_register(tenant_id text, mime_type text, size_bytes bigint, sha256 text, storage_key text, filename text, width integer, height integer, duration_ms integer, metadata jsonb, uploader_actor_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.blob_register(tenant_id text, mime_type text, size_bytes bigint, sha256 text, storage_key text, filename text, width integer, height integer, duration_ms integer, metadata jsonb, uploader_actor_id uuid) IS 'Records a file whose bytes the caller uploads itself, at storage_key below the tenant''s prefix. Registering it again returns the same blob.';


--
-- Name: bridge_lookup(text, text, text, text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.bridge_lookup(tenant_id text, bridge text, thread text, id text DEFAULT NULL::text, OUT conversation_id uuid, OUT message_id uuid) RETURNS record
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
begin
  conversation_id := (
    select t.conversation_id from yoke_private.bridge_threads t where t.external_id = thread and t.bridge = bridge and t.tenant_id = tenant_id
  );
  message_id := (
    select m.message_id from yoke_private.bridge_messages m where m.external_id = id and m.bridge = bridge and m.tenant_id = tenant_id
  );
end $$;


--
-- Name: FUNCTION bridge_lookup(tenant_id text, bridge text, thread text, id text, OUT conversation_id uuid, OUT message_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.bridge_lookup(tenant_id text, bridge text, thread text, id text, OUT conversation_id uuid, OUT message_id uuid) IS 'The forum and the message that a chat platform''s thread and message ids stand for; null for one that is unknown.';


--
-- Name: bridge_receive(text, text, jsonb); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.bridge_receive(tenant_id text, bridge text, event jsonb) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
  v_kind text := yoke_private.check_object('event', event) ->> 'kind';
  v_scope text := jsonb_build_array(yoke_private.check_name('tenant_id', tenant_id), yoke_private.check_name('bridge', bridge));
  v_fields text[] := case v_kind
    when 'message' then '{id,thread,user}' when 'reaction' then '{id,user,name}' when 'edit' then '{id}' when 'deletion' then '{id}'
  end;
  v_waiting jsonb;
begin
  -- Checked in full now: an event that is held must not fail the one that releases it.
  if v_fields is null then
    raise exception 'event.kind must be message, edit, deletion or reaction' using errcode = 'YK400';
  end if;
  perform yoke_private.name_field('event', event, field) from unnest(v_fields) field;
  perform yoke_private.check_type('event.at', event -> 'at', 'number');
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


--
-- Name: FUNCTION bridge_receive(tenant_id text, bridge text, event jsonb); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.bridge_receive(tenant_id text, bridge text, event jsonb) IS 'Takes a chat platform''s message, edit, deletion or reaction into the forum of its thread. Events may repeat, and may come out of order.';


--
-- Name: participants; Type: TABLE; Schema: yoke; Owner: -
--

CREATE TABLE yoke.participants (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    tenant_id text NOT NULL,
    conversation_id uuid NOT NULL,
    actor_id uuid NOT NULL,
    joined_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    left_at timestamp with time zone,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL
);


--
-- Name: TABLE participants; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON TABLE yoke.participants IS 'One stint of an actor in a conversation. It is active while left_at is null.';


--
-- Name: COLUMN participants.metadata; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.participants.metadata IS 'For an agent: monologueId names its monologue, and respond overrides its setting.';


--
-- Name: conversation_add_participant(text, uuid, uuid, jsonb); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_add_participant(tenant_id text, conversation_id uuid, actor_id uuid, metadata jsonb DEFAULT '{}'::jsonb) RETURNS SETOF yoke.participants
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_conversation yoke.conversations := yoke_private.lock_for_change(tenant_id, conversation_id);
  v_is_agent boolean;
  v_stint yoke.participants;
  v_join yoke_private.joins;
begin
  metadata := yoke_private.check_object('metadata', coalesce(metadata, '{}'));
  select a.is_agent into v_is_agent from yoke.actors a where a.id = actor_id and a.tenant_id = tenant_id;
  if not found then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  return query select * from yoke.participants p
    where p.actor_id = actor_id and p.conversation_id = conversation_id and p.left_at is null;
  if found then
    return;
  end if;
  if v_is_agent and v_conversation.join_id is not null then
    raise exception 'conversation % is a monologue, which no other agent can join', conversation_id using errcode = 'YK400';
  end if;
  if v_is_agent and metadata -> 'respond' not in ('"always"', '"mention"') then
    raise exception 'metadata.respond must be always or mention' using errcode = 'YK400';
  end if;

  insert into yoke.participants as p (tenant_id, conversation_id, actor_id, metadata)
  values (tenant_id, conversation_id, actor_id, metadata) returning p.* into v_stint;
  if v_is_agent then
    v_join := yoke_private.join_open(v_stint, null, 'active');
    v_stint := yoke_private.stint_point_to(v_join);
    perform yoke_private.emit(tenant_id, conversation_id, 'agent.forum.joined', yoke_private.join_payload(v_join));
  end if;
  return next v_stint;
end $$;


--
-- Name: FUNCTION conversation_add_participant(tenant_id text, conversation_id uuid, actor_id uuid, metadata jsonb); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_add_participant(tenant_id text, conversation_id uuid, actor_id uuid, metadata jsonb) IS 'Starts a stint, or returns the actor''s active one. An agent gets a monologue, with the forum''s latest 1,000 messages as context.';


--
-- Name: conversation_create(text, jsonb, text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_create(tenant_id text, metadata jsonb DEFAULT '{}'::jsonb, key text DEFAULT NULL::text) RETURNS SETOF yoke.conversations
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  -- Looking first spares a repeat the wait for an open transaction that has posted to the conversation.
  return query select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id;
  if found then
    return;
  end if;
  return query
    insert into yoke.conversations as c (tenant_id, metadata, key) values (
      yoke_private.check_name('tenant_id', tenant_id),
      yoke_private.check_object('metadata', coalesce(metadata, '{}')),
      case when key is not null then yoke_private.check_name('key', key) end
    )
    on conflict do nothing returning c.*;
  if not found then
    return query select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id;
  end if;
end $$;


--
-- Name: FUNCTION conversation_create(tenant_id text, metadata jsonb, key text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_create(tenant_id text, metadata jsonb, key text) IS 'Creates a forum, or returns the one that already has this key.';


--
-- Name: conversation_create_actor(text, jsonb, text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_create_actor(tenant_id text, metadata jsonb DEFAULT '{}'::jsonb, key text DEFAULT NULL::text) RETURNS SETOF yoke.actors
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  return query
    insert into yoke.actors as a (tenant_id, metadata, key) values (
      yoke_private.check_name('tenant_id', tenant_id),
      yoke_private.check_object('metadata', coalesce(metadata, '{}')),
      case when key is not null then yoke_private.check_name('key', key) end
    )
    on conflict do nothing returning a.*;
  if not found then
    return query select * from yoke.actors a where a.tenant_id = tenant_id and a.key = key;
  end if;
end $$;


--
-- Name: FUNCTION conversation_create_actor(tenant_id text, metadata jsonb, key text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_create_actor(tenant_id text, metadata jsonb, key text) IS 'Creates a chat identity, or returns the one that already has this key. Its display name is metadata.name.';


--
-- Name: branches; Type: TABLE; Schema: yoke; Owner: -
--

CREATE TABLE yoke.branches (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    tenant_id text NOT NULL,
    conversation_id uuid NOT NULL,
    forked_from_message_id uuid NOT NULL,
    parent_branch_id uuid,
    fork_seq integer NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: TABLE branches; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON TABLE yoke.branches IS 'A fork of a conversation. It reads as its ancestors up to each fork, then its own messages.';


--
-- Name: COLUMN branches.parent_branch_id; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.branches.parent_branch_id IS 'The branch of the forked message; null for the main timeline.';


--
-- Name: COLUMN branches.fork_seq; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.branches.fork_seq IS 'The seq of the forked message.';


--
-- Name: conversation_create_branch(text, uuid, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_create_branch(tenant_id text, conversation_id uuid, forked_from_message_id uuid) RETURNS SETOF yoke.branches
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  if (yoke_private.check_reader(tenant_id, conversation_id)).join_id is not null then
    raise exception 'conversation % is a monologue: branch its forum instead', conversation_id using errcode = 'YK400';
  end if;
  return query
    insert into yoke.branches as b (tenant_id, conversation_id, forked_from_message_id, parent_branch_id, fork_seq)
    select m.tenant_id, m.conversation_id, m.id, m.branch_id, m.seq
    from yoke.messages m where m.id = forked_from_message_id and m.conversation_id = conversation_id for key share
    returning b.*;
  if not found then
    raise exception 'message % was not found in conversation %', forked_from_message_id, conversation_id using errcode = 'YK404';
  end if;
end $$;


--
-- Name: FUNCTION conversation_create_branch(tenant_id text, conversation_id uuid, forked_from_message_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_create_branch(tenant_id text, conversation_id uuid, forked_from_message_id uuid) IS 'Forks a forum after one of its messages, which may itself be on a branch.';


--
-- Name: conversation_delete(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_delete(tenant_id text, conversation_id uuid) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  if (yoke_private.find_conversation(tenant_id, conversation_id)).join_id is not null then
    raise exception 'conversation % is a monologue: it is deleted with its forum', conversation_id using errcode = 'YK400';
  end if;
  perform yoke_private.lock_forum(tenant_id, conversation_id);
  v_ids := conversation_id || array(select o.id from yoke.monologues o where o.conversation_id = conversation_id);
  perform yoke_private.erase_mirrors(tenant_id, v_ids);
  -- The locks wait out mirrors that are being posted. They come second, because such a post holds a forum that the first pass may need.
  perform from yoke.messages m where m.conversation_id = any (v_ids) for update;
  perform yoke_private.erase_mirrors(tenant_id, v_ids);
  perform yoke_private.forums_drop(array[conversation_id]);
end $$;


--
-- Name: FUNCTION conversation_delete(tenant_id text, conversation_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_delete(tenant_id text, conversation_id uuid) IS 'Deletes a forum with its monologues, turns, stream rows and the blobs that nothing else uses. Mirrors of its messages elsewhere become tombstones.';


--
-- Name: messages; Type: TABLE; Schema: yoke; Owner: -
--

CREATE TABLE yoke.messages (
    id uuid NOT NULL,
    tenant_id text NOT NULL,
    conversation_id uuid NOT NULL,
    seq integer NOT NULL,
    type text NOT NULL,
    author_participant_id uuid,
    body jsonb NOT NULL,
    branch_id uuid,
    created_at timestamp with time zone NOT NULL,
    erased_at timestamp with time zone,
    source_message_id uuid,
    turn_id uuid,
    in_monologue boolean NOT NULL,
    gate text,
    trace jsonb
);


--
-- Name: TABLE messages; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON TABLE yoke.messages IS 'What was said, in forums and monologues alike.';


--
-- Name: COLUMN messages.seq; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.messages.seq IS 'Counts 1, 2, 3 without gaps in each conversation, in commit order.';


--
-- Name: COLUMN messages.author_participant_id; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.messages.author_participant_id IS 'Null for the system.';


--
-- Name: COLUMN messages.body; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.messages.body IS '{parts, meta}. An erased message has no parts.';


--
-- Name: COLUMN messages.branch_id; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.messages.branch_id IS 'Null on the main timeline.';


--
-- Name: COLUMN messages.source_message_id; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.messages.source_message_id IS 'The message that Yoke copied this one from.';


--
-- Name: COLUMN messages.turn_id; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.messages.turn_id IS 'The turn that took this input or wrote this output.';


--
-- Name: COLUMN messages.gate; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.messages.gate IS 'For input in a monologue: answer, or the reason why it is only context.';


--
-- Name: COLUMN messages.trace; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.messages.trace IS 'In a monologue: who spoke, or what a model step saw and cost.';


--
-- Name: conversation_erase_message(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_erase_message(tenant_id text, message_id uuid) RETURNS SETOF yoke.messages
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
begin
  perform yoke_private.erase(tenant_id, array[(yoke_private.find_message(tenant_id, message_id)).id]);
  return next yoke_private.find_message(tenant_id, message_id);
end $$;


--
-- Name: FUNCTION conversation_erase_message(tenant_id text, message_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_erase_message(tenant_id text, message_id uuid) IS 'Turns a message into a tombstone, along with its edits, copies and mirrors and the summaries that may hold it. Blobs that nothing else uses are deleted.';


--
-- Name: conversation_get(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_get(tenant_id text, conversation_id uuid) RETURNS SETOF yoke.conversations
    LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  return next yoke_private.check_reader(tenant_id, conversation_id);
end $$;


--
-- Name: FUNCTION conversation_get(tenant_id text, conversation_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_get(tenant_id text, conversation_id uuid) IS 'One conversation. A member must be an active participant.';


--
-- Name: message_relations; Type: TABLE; Schema: yoke; Owner: -
--

CREATE TABLE yoke.message_relations (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    tenant_id text NOT NULL,
    message_id uuid NOT NULL,
    relation_type text NOT NULL,
    target_message_id uuid NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT message_relations_relation_type_check CHECK ((relation_type = ANY (ARRAY['reply'::text, 'edit'::text, 'reaction'::text, 'mirror'::text])))
);


--
-- Name: TABLE message_relations; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON TABLE yoke.message_relations IS 'A message''s link to the one it replies to, edits, reacts to or mirrors.';


--
-- Name: linked_messages; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.linked_messages AS
 SELECT m.id,
    m.tenant_id,
    m.conversation_id,
    m.seq,
    m.type,
    m.author_participant_id,
    m.body,
    m.branch_id,
    m.created_at,
    m.erased_at,
    m.source_message_id,
    m.turn_id,
    m.in_monologue,
    m.gate,
    m.trace,
    ( SELECT COALESCE(jsonb_agg(jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id) ORDER BY r.id), '[]'::jsonb) AS "coalesce"
           FROM yoke.message_relations r
          WHERE (r.message_id = m.id)) AS relations
   FROM yoke.messages m;


--
-- Name: VIEW linked_messages; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.linked_messages IS 'Each message, with the relations that it was posted with.';


--
-- Name: conversation_get_message(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_get_message(tenant_id text, message_id uuid) RETURNS SETOF yoke.linked_messages
    LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  -- First, so that a member learns nothing about another tenant's ids.
  perform yoke_private.member_actor(tenant_id);
  perform yoke_private.check_reader(tenant_id, (yoke_private.find_message(tenant_id, message_id)).conversation_id);
  return query select * from yoke.linked_messages m where m.id = message_id;
end $$;


--
-- Name: FUNCTION conversation_get_message(tenant_id text, message_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_get_message(tenant_id text, message_id uuid) IS 'One message with its relations. A member must be an active participant of its conversation.';


--
-- Name: conversation_leave_participant(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_leave_participant(tenant_id text, participant_id uuid) RETURNS SETOF yoke.participants
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_stint yoke.participants;
  v_conversation yoke.conversations;
begin
  select * into v_stint from yoke.participants p where p.id = participant_id and p.tenant_id = tenant_id;
  if not found then
    raise exception 'participant % was not found', participant_id using errcode = 'YK404';
  end if;
  if v_member <> v_stint.actor_id then
    raise exception 'a member can end only its own stint' using errcode = 'YK403';
  end if;
  v_conversation := yoke_private.lock_for_change(tenant_id, v_stint.conversation_id);
  if exists (select from yoke.actors a where a.id = v_stint.actor_id and a.is_agent) then
    if v_conversation.join_id is not null then
      raise exception 'an agent cannot leave its monologue: end its stint in the forum' using errcode = 'YK409';
    end if;
    perform yoke_private.stint_set_state(v_stint, 'left');
  end if;
  return query
    update yoke.participants p set left_at = coalesce(p.left_at, clock_timestamp()) where p.id = participant_id returning p.*;
end $$;


--
-- Name: FUNCTION conversation_leave_participant(tenant_id text, participant_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_leave_participant(tenant_id text, participant_id uuid) IS 'Ends a stint; ending it again changes nothing. An agent''s turn is cancelled, and nothing more is forwarded.';


--
-- Name: conversation_list(text, uuid, text, uuid, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_list(tenant_id text, actor_id uuid DEFAULT NULL::uuid, key text DEFAULT NULL::text, before_id uuid DEFAULT NULL::uuid, max_rows integer DEFAULT 100) RETURNS SETOF yoke.conversations
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
begin
  if v_member <> actor_id then
    raise exception 'a member can list only its own conversations' using errcode = 'YK403';
  end if;
  actor_id := coalesce(actor_id, v_member);
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if key is not null then
    return query select * from (select * from yoke.conversations c where c.key = key and c.tenant_id = tenant_id limit 1) c
      where c.id < before_id and (actor_id is null or yoke_private.is_active(tenant_id, c.id, actor_id));
  elsif actor_id is not null then
    return query select c.* from yoke.participants p, lateral (select * from yoke.conversations c where c.id = p.conversation_id limit 1) c
      where p.actor_id = actor_id and p.conversation_id < before_id and p.tenant_id = tenant_id and p.left_at is null and c.join_id is null
      order by p.conversation_id desc limit max_rows;
  else
    return query select * from yoke.conversations c where c.tenant_id = tenant_id and c.join_id is null and c.id < before_id
      order by c.id desc limit max_rows;
  end if;
end $$;


--
-- Name: FUNCTION conversation_list(tenant_id text, actor_id uuid, key text, before_id uuid, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_list(tenant_id text, actor_id uuid, key text, before_id uuid, max_rows integer) IS 'A page of forums, newest first: all of them, those that an actor is in, or the one with a key. A member sees only its own.';


--
-- Name: conversation_list_branches(text, uuid, uuid, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_list_branches(tenant_id text, conversation_id uuid, after_id uuid DEFAULT NULL::uuid, max_rows integer DEFAULT 100) RETURNS SETOF yoke.branches
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  return query select * from yoke.branches b where b.conversation_id = conversation_id and b.id > yoke_private.page_after(after_id)
    order by b.id limit yoke_private.check_page(max_rows);
end $$;


--
-- Name: FUNCTION conversation_list_branches(tenant_id text, conversation_id uuid, after_id uuid, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_list_branches(tenant_id text, conversation_id uuid, after_id uuid, max_rows integer) IS 'A page of a conversation''s branches, oldest first.';


--
-- Name: conversation_list_messages(text, uuid, uuid, uuid, bigint, bigint, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_list_messages(tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid DEFAULT NULL::uuid, after_seq bigint DEFAULT NULL::bigint, before_seq bigint DEFAULT NULL::bigint, max_rows integer DEFAULT 100) RETURNS SETOF yoke.messages
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  max_rows := yoke_private.check_page(coalesce(max_rows, 100));
  perform yoke_private.check_viewer(tenant_id, conversation_id, viewer_actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  if after_seq is null then
    return query select * from yoke_private.timeline_last(conversation_id, branch_id, before_seq, max_rows) m order by m.seq;
  else
    return query select * from yoke_private.timeline_first(conversation_id, branch_id, after_seq, before_seq, max_rows);
  end if;
end $$;


--
-- Name: FUNCTION conversation_list_messages(tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid, after_seq bigint, before_seq bigint, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_list_messages(tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid, after_seq bigint, before_seq bigint, max_rows integer) IS 'A page of the transcript in seq order, for an active participant: the latest page, unless after_seq is given.';


--
-- Name: conversation_list_participants(text, uuid, boolean); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_list_participants(tenant_id text, conversation_id uuid, include_left boolean DEFAULT false) RETURNS SETOF yoke.participants
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  return query select * from yoke.participants p
    where p.conversation_id = conversation_id and (include_left or p.left_at is null)
    order by p.joined_at, p.id;
end $$;


--
-- Name: FUNCTION conversation_list_participants(tenant_id text, conversation_id uuid, include_left boolean); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_list_participants(tenant_id text, conversation_id uuid, include_left boolean) IS 'A conversation''s stints, in the order they began.';


--
-- Name: conversation_poll_activity(jsonb); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_poll_activity(watches jsonb) RETURNS TABLE(item integer, last_seq integer, erasures integer, erased_seqs jsonb, viewers_gone jsonb, turns jsonb, drafts jsonb)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
begin
  perform yoke_private.forums_watch(array(select (w ->> 'conversationId')::uuid from jsonb_array_elements(watches) w));
  -- One statement, so that a draft is gone only once last_seq covers the message that took its place.
  return query
    select (w.position - 1)::integer, c.last_seq, c.erasures,
      case when c.erasures <> w.erasures then (
        select jsonb_agg(m.seq order by m.seq) from yoke.messages m where m.conversation_id = c.id and m.erased_at is not null
      ) end,
      to_jsonb(array(select id from unnest(w.viewer_actor_ids) id where not yoke_private.is_active(w.tenant_id, c.id, id))),
      to_jsonb(live.turns),
      (
        select coalesce(jsonb_object_agg(d.turn_id, d.draft), '{}') from (
          select turn_id, yoke_private.draft_read(w.tenant_id, turn_id::uuid, w.drafts -> turn_id) as draft
          from (select t ->> 'id' from unnest(live.turns) t union select jsonb_object_keys(w.drafts)) ids (turn_id)
          offset 0
        ) d
        where d.draft is not null
      )
    from rows from (jsonb_to_recordset(watches) as (
      "tenantId" text, "conversationId" uuid, "branchId" uuid, "viewerActorIds" uuid[], erasures integer, drafts jsonb
    )) with ordinality w (tenant_id, conversation_id, branch_id, viewer_actor_ids, erasures, drafts, position),
    lateral (select * from yoke.conversations c where c.id = w.conversation_id and c.tenant_id = w.tenant_id limit 1) c,
    lateral (
      select array(
        select jsonb_build_object('id', t.id, 'participantId', j.forum_participant_id, 'status', t.status)
        from yoke_private.joins j, lateral (select * from yoke_private.live_turns t where t.monologue_id = j.monologue_id limit 1) t
        where coalesce(j.branch_id, j.forum_id) = coalesce(w.branch_id, c.id) and j.forum_id = c.id and not t.only_compacts
        order by t.id
      ) as turns
      offset 0
    ) live;
end $$;


--
-- Name: FUNCTION conversation_poll_activity(watches jsonb); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_poll_activity(watches jsonb) IS 'What the HTTP server''s streams need, for many timelines at once, and a claim on their drafts. watches is [{tenantId, conversationId, branchId, viewerActorIds, erasures, drafts}], and item counts them from 0. A conversation that is gone gives no row.';


--
-- Name: conversation_poll_messages(jsonb, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_poll_messages(reads jsonb, max_rows integer DEFAULT 100) RETURNS TABLE(item integer, message yoke.messages)
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
begin
  max_rows := yoke_private.check_page(max_rows);
  reads := yoke_private.check_type('reads', reads, 'array');
  return query
    select (r.position - 1)::integer, found.message
    from rows from (
      jsonb_to_recordset(reads) as ("tenantId" text, "conversationId" uuid, "viewerActorId" uuid, "branchId" uuid, "afterSeq" bigint)
    ) with ordinality r (tenant_id, conversation_id, viewer_actor_id, branch_id, after_seq, position)
    cross join lateral (
      select yoke_private.is_active(r.tenant_id, r.conversation_id, r.viewer_actor_id) and (
        r.branch_id is null
        or exists (select from yoke.branches b where b.id = r.branch_id and b.conversation_id = r.conversation_id)
      ) as allowed
      offset 0
    ) a
    cross join lateral (
      select m from yoke_private.timeline_first(r.conversation_id, r.branch_id, r.after_seq, null, max_rows) m where a.allowed
      union all
      select null where not a.allowed
    ) found (message);
end $$;


--
-- Name: FUNCTION conversation_poll_messages(reads jsonb, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_poll_messages(reads jsonb, max_rows integer) IS 'Reads on in many conversations at once. reads is [{tenantId, conversationId, viewerActorId, branchId, afterSeq}], and item counts them from 0. A read that conversation_list_messages would refuse gives one row with a null message.';


--
-- Name: conversation_post_message(text, uuid, uuid, jsonb, text, jsonb, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_post_message(tenant_id text, conversation_id uuid, author_participant_id uuid, body jsonb, type text DEFAULT 'message'::text, relations jsonb DEFAULT '[]'::jsonb, branch_id uuid DEFAULT NULL::uuid) RETURNS SETOF yoke.messages
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_post record := yoke_private.check_post(
    yoke_private.lock_conversation(tenant_id, conversation_id), author_participant_id, body, type, relations, branch_id, v_member
  );
begin
  if (v_post.repeated).id is not null then
    return next v_post.repeated;
  else
    return next (yoke_private.append(array[v_post.draft]))[1];
  end if;
end $$;


--
-- Name: FUNCTION conversation_post_message(tenant_id text, conversation_id uuid, author_participant_id uuid, body jsonb, type text, relations jsonb, branch_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_post_message(tenant_id text, conversation_id uuid, author_participant_id uuid, body jsonb, type text, relations jsonb, branch_id uuid) IS 'Posts a message in the caller''s transaction, and holds the conversation until that commits. A null author is the system. A repeated meta.clientMsgId returns the first message.';


--
-- Name: conversation_post_messages(jsonb, boolean); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_post_messages(posts jsonb, wait boolean DEFAULT false) RETURNS TABLE(item integer, message yoke.messages, error_code text, error text)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '1ms'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_post record;
  v_conversation yoke.conversations;
  v_checked record;
  v_deferred uuid[] := '{}';
  v_keys text[] := '{}';
  v_drafts yoke_private.draft[];
  v_items integer[];
begin
  if jsonb_array_length(yoke_private.check_type('posts', posts, 'array')) > 1000 then
    raise exception 'posts holds % entries; the limit is 1000', jsonb_array_length(posts) using errcode = 'YK413';
  end if;
  item := -1;
  for v_post in
    select p.*, p."conversationId" || (p.body #>> '{meta,clientMsgId}') as key from jsonb_to_recordset(posts) p (
      "tenantId" text, "conversationId" uuid, "authorParticipantId" uuid, body jsonb, type text, relations jsonb,
      "branchId" uuid, "asActorId" uuid
    )
  loop
    item := item + 1;
    if wait and item = 0 then
      perform yoke_private.await_conversation(v_post."conversationId");
    end if;
    select * into v_conversation from yoke.conversations c
    where c.id = v_post."conversationId" and c.tenant_id = v_post."tenantId" for no key update skip locked;
    begin
      if not found then
        perform yoke_private.find_conversation(v_post."tenantId", v_post."conversationId");
      end if;
      -- A clientMsgId that this batch has yet to store cannot be recognised, so its repeat waits for the next one.
      if v_conversation.id is null or v_conversation.id = any (v_deferred) or v_post.key = any (v_keys) then
        raise lock_not_available;
      end if;
      v_checked := yoke_private.check_post(
        v_conversation, v_post."authorParticipantId", v_post.body, v_post.type, v_post.relations, v_post."branchId", v_post."asActorId"
      );
    exception
      when sqlstate 'YK000' then
        return query select item, null::yoke.messages, sqlstate, sqlerrm;
        continue;
      -- Also a blob or a mirror's source that an erasure holds.
      when lock_not_available then
        v_deferred := v_deferred || v_post."conversationId";
        return query select item, null::yoke.messages, sqlstate, 'the conversation is busy: send the post again';
        continue;
    end;
    if (v_checked.repeated).id is not null then
      return query select item, v_checked.repeated, null, null;
      continue;
    end if;
    v_drafts := v_drafts || v_checked.draft;
    v_items := v_items || item;
    if v_post.key is not null then
      v_keys := v_keys || v_post.key;
    end if;
  end loop;
  set local lock_timeout = '200ms';
  return query select unnest(v_items), unnest(yoke_private.append(v_drafts)), null, null;
end $$;


--
-- Name: FUNCTION conversation_post_messages(posts jsonb, wait boolean); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_post_messages(posts jsonb, wait boolean) IS 'Posts up to 1,000 messages, each stored or refused alone. posts is [{tenantId, conversationId, authorParticipantId, body, type, relations, branchId, asActorId}], where asActorId applies a member''s rules, and item counts them from 0. A conversation that another transaction holds gives error_code 55P03; with wait, the first one is awaited for 200 ms.';


--
-- Name: conversation_reply_progress(text, uuid, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_reply_progress(tenant_id text, conversation_id uuid, message_id uuid DEFAULT NULL::uuid) RETURNS TABLE(post_id uuid, seq integer, branch_id uuid, turn_ids uuid[], is_pending boolean, has_failed boolean, last_seq integer)
    LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_member uuid := yoke_private.member_actor(tenant_id);
  v_copies uuid[];
begin
  last_seq := (yoke_private.check_reader(tenant_id, conversation_id)).last_seq;
  message_id := coalesce(message_id, (
    select m.id from yoke.messages m
    where m.conversation_id = conversation_id and m.seq > last_seq - 1000 and m.type in ('message', 'reply') and m.turn_id is null
      and (v_member is null or yoke_private.actor_of(m.author_participant_id) = v_member)
    order by m.seq desc limit 1
  ));
  select m.id, m.seq, m.branch_id into post_id, seq, branch_id
  from (select * from yoke.messages m where m.id = message_id limit 1) m where m.conversation_id = conversation_id;
  if not found then
    return;
  end if;

  v_copies := yoke_private.message_copies(post_id);
  turn_ids := array(select distinct m.turn_id from yoke.messages m where m.id = any (v_copies) and m.turn_id is not null);
  is_pending := exists (select from yoke_private.live_turns t where t.id = any (turn_ids))
    or exists (
      select from yoke_private.awaiting_input i
      where i.id = any (v_copies) and exists (select from yoke_private.live_turns t where t.monologue_id = i.monologue_id offset 0)
    )
    or exists (
      select from yoke_private.outbox o
      where o.message_id = post_id or (o.stage = 'egress' and o.turn_id = any (turn_ids) and o.message_id is not null)
    );
  has_failed := exists (select from yoke_private.ended_turns t where t.id = any (turn_ids) and t.status = 'failed');
  return next;
end $$;


--
-- Name: FUNCTION conversation_reply_progress(tenant_id text, conversation_id uuid, message_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_reply_progress(tenant_id text, conversation_id uuid, message_id uuid) IS 'How far agents are with a post; by default the caller''s latest. Once is_pending is false, their replies are at or before last_seq. No row if there is no such post.';


--
-- Name: roster; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.roster AS
 SELECT p.id,
    p.tenant_id,
    p.conversation_id,
    p.actor_id,
    p.joined_at,
    p.left_at,
    p.metadata,
    (a.metadata ->> 'name'::text) AS name,
    a.is_agent
   FROM yoke.participants p,
    LATERAL ( SELECT a_1.id,
            a_1.tenant_id,
            a_1.key,
            a_1.is_agent,
            a_1.metadata,
            a_1.created_at
           FROM yoke.actors a_1
          WHERE (a_1.id = p.actor_id)
         LIMIT 1) a;


--
-- Name: VIEW roster; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.roster IS 'Each stint, with its actor''s display name.';


--
-- Name: conversation_roster(text, uuid, boolean, uuid, uuid, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_roster(tenant_id text, conversation_id uuid, include_left boolean DEFAULT false, actor_id uuid DEFAULT NULL::uuid, after_id uuid DEFAULT NULL::uuid, max_rows integer DEFAULT 100) RETURNS SETOF yoke.roster
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  perform yoke_private.check_reader(tenant_id, conversation_id);
  after_id := yoke_private.page_after(after_id);
  max_rows := yoke_private.check_page(max_rows);
  if actor_id is null then
    return query select * from yoke.roster p
      where p.conversation_id = conversation_id and p.id > after_id and (include_left or p.left_at is null)
      order by p.id limit max_rows;
  else
    return query select * from (select * from yoke.roster p where p.actor_id = actor_id and p.conversation_id = conversation_id offset 0) p
      where p.id > after_id and (include_left or p.left_at is null)
      order by p.id limit max_rows;
  end if;
end $$;


--
-- Name: FUNCTION conversation_roster(tenant_id text, conversation_id uuid, include_left boolean, actor_id uuid, after_id uuid, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_roster(tenant_id text, conversation_id uuid, include_left boolean, actor_id uuid, after_id uuid, max_rows integer) IS 'A page of a conversation''s stints with their actors'' names, oldest first.';


--
-- Name: conversation_search(text, uuid, text, uuid, uuid, uuid, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_search(tenant_id text, viewer_actor_id uuid, query text, conversation_id uuid DEFAULT NULL::uuid, branch_id uuid DEFAULT NULL::uuid, before_message_id uuid DEFAULT NULL::uuid, max_rows integer DEFAULT 20) RETURNS SETOF yoke.messages
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_terms yoke_private.search_term[] := yoke_private.search_terms(query);
  v_has_phrase boolean := exists (select from unnest(v_terms) t where t.forms[1] like '% %');
  v_conversation yoke.conversations;
  v_candidate record;
  v_message yoke.messages;
begin
  max_rows := yoke_private.check_page(coalesce(max_rows, 20));
  if conversation_id is null then
    perform yoke_private.check_self(yoke_private.check_name('tenant_id', tenant_id), viewer_actor_id);
  else
    perform yoke_private.check_viewer(tenant_id, conversation_id, viewer_actor_id);
    v_conversation := yoke_private.find_conversation(tenant_id, conversation_id);
  end if;
  if branch_id is not null and conversation_id is null then
    raise exception 'branch_id needs a conversation_id' using errcode = 'YK400';
  elsif branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  if v_terms is null then
    return;
  end if;

  for v_candidate in
    select * from yoke_private.search_candidates(tenant_id, viewer_actor_id, yoke_private.search_tsquery(v_terms), v_conversation, branch_id) c
    where before_message_id is null or c.id < before_message_id order by c.id desc
  loop
    continue when not yoke_private.is_active(tenant_id, v_candidate.conversation_id, viewer_actor_id);
    select * into v_message from yoke.messages m where m.id = v_candidate.id;
    continue when v_message.erased_at is not null;
    -- The index has settled all but phrases, and holds no monologues.
    continue when (v_message.in_monologue or v_has_phrase) and not yoke_private.search_matches(v_message.body, v_terms);
    return next v_message;
    max_rows := max_rows - 1;
    exit when max_rows = 0;
  end loop;
end $$;


--
-- Name: FUNCTION conversation_search(tenant_id text, viewer_actor_id uuid, query text, conversation_id uuid, branch_id uuid, before_message_id uuid, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_search(tenant_id text, viewer_actor_id uuid, query text, conversation_id uuid, branch_id uuid, before_message_id uuid, max_rows integer) IS 'Finds messages by their words, newest first, in web search syntax: in one timeline of a conversation, or else in all the forums where the viewer is active.';


--
-- Name: conversation_transcript(text, uuid, uuid, uuid, bigint, bigint, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_transcript(tenant_id text, conversation_id uuid, viewer_actor_id uuid DEFAULT NULL::uuid, branch_id uuid DEFAULT NULL::uuid, after_seq bigint DEFAULT NULL::bigint, before_seq bigint DEFAULT NULL::bigint, max_rows integer DEFAULT 100) RETURNS SETOF yoke.linked_messages
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_message record;
  v_ids uuid[];
  v_bytes bigint := 0;
begin
  max_rows := yoke_private.check_page(max_rows);
  perform yoke_private.check_reader(tenant_id, conversation_id, viewer_actor_id);
  if branch_id is not null then
    perform yoke_private.check_branch(conversation_id, branch_id);
  end if;
  for v_message in
    select m.id, m.body from yoke_private.timeline_last(conversation_id, branch_id, before_seq, max_rows) m where after_seq is null
    union all
    select m.id, m.body from yoke_private.timeline_first(conversation_id, branch_id, after_seq, before_seq, max_rows) m
    where after_seq is not null
  loop
    v_ids := v_ids || v_message.id;
    v_bytes := v_bytes + octet_length(v_message.body::text);
    exit when v_bytes >= 4 * 1024 * 1024;
  end loop;
  return query select * from yoke.linked_messages m where m.id = any (v_ids) order by m.seq;
end $$;


--
-- Name: FUNCTION conversation_transcript(tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid, after_seq bigint, before_seq bigint, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_transcript(tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid, after_seq bigint, before_seq bigint, max_rows integer) IS 'Like conversation_list_messages, but with relations, in pages that end early once they hold 4 MiB, and with no need for a viewer.';


--
-- Name: conversation_update_actor(text, uuid, jsonb); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.conversation_update_actor(tenant_id text, actor_id uuid, metadata jsonb) RETURNS SETOF yoke.actors
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
declare
  v_actor yoke.actors;
begin
  metadata := yoke_private.check_object('metadata', coalesce(metadata, 'null'));
  update yoke.actors a set metadata = metadata where a.id = actor_id and a.tenant_id = tenant_id returning a.* into v_actor;
  if not found then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  if v_actor.is_agent then
    raise exception 'actor % is an agent, which keeps the name given to agent_create', actor_id using errcode = 'YK400';
  end if;
  return next v_actor;
end $$;


--
-- Name: FUNCTION conversation_update_actor(tenant_id text, actor_id uuid, metadata jsonb); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.conversation_update_actor(tenant_id text, actor_id uuid, metadata jsonb) IS 'Replaces the metadata of an actor that is not an agent. Models see a new name on later messages only.';


--
-- Name: stream; Type: TABLE; Schema: yoke; Owner: -
--

CREATE TABLE yoke.stream (
    id uuid NOT NULL,
    tenant_id text NOT NULL,
    conversation_id uuid NOT NULL,
    type text NOT NULL,
    payload jsonb NOT NULL,
    created_at timestamp with time zone NOT NULL
);


--
-- Name: TABLE stream; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON TABLE yoke.stream IS 'What happened, as ids without content. Rows are pruned after a retention period.';


--
-- Name: COLUMN stream.id; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.stream.id IS 'For conversation.message.posted, this is also the message''s id.';


--
-- Name: deliveries; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.deliveries (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    subscription_id uuid NOT NULL,
    "position" bigint NOT NULL,
    tenant_id text NOT NULL,
    conversation_id uuid NOT NULL,
    message_id uuid,
    event yoke.stream NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    run_at timestamp with time zone DEFAULT now(),
    worker_id uuid,
    attempts integer DEFAULT 0 NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    pieces_sent integer DEFAULT 0 NOT NULL,
    in_doubt_at timestamp with time zone,
    error text,
    queued_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='1000');


--
-- Name: subscriptions; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.subscriptions (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    name text NOT NULL,
    kind text NOT NULL,
    types text[],
    only_tenant_id text,
    only_conversation_id uuid,
    include_monologues boolean NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT subscriptions_kind_check CHECK ((kind = ANY (ARRAY['pull'::text, 'events'::text, 'replies'::text])))
);


--
-- Name: deliveries; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.deliveries AS
 SELECT d.id,
    d.tenant_id,
    s.name AS bridge,
    d.conversation_id,
    d.message_id,
    (d.event).id AS event_id,
    (d.event).type AS event_type,
    d.status,
    d.attempts,
    d.pieces_sent,
    (d.in_doubt_at IS NOT NULL) AS in_doubt,
    d.error,
        CASE
            WHEN ((d.status = 'pending'::text) AND (d.failures > 0)) THEN d.run_at
            ELSE NULL::timestamp with time zone
        END AS retry_at,
    (d.event).created_at AS created_at,
    d.finished_at
   FROM (yoke_private.deliveries d
     JOIN yoke_private.subscriptions s ON ((s.id = d.subscription_id)));


--
-- Name: VIEW deliveries; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.deliveries IS 'What bridges have sent, or have yet to send. Each bridge sends a conversation''s deliveries in order.';


--
-- Name: COLUMN deliveries.status; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.deliveries.status IS 'pending, sending, sent, skipped (there was nothing to send) or failed. See delivery_retry.';


--
-- Name: COLUMN deliveries.in_doubt; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.deliveries.in_doubt IS 'The current piece may have arrived, though no answer said so.';


--
-- Name: delivery_list(text, uuid, uuid, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.delivery_list(tenant_id text, conversation_id uuid DEFAULT NULL::uuid, before_id uuid DEFAULT NULL::uuid, max_rows integer DEFAULT 100) RETURNS SETOF yoke.deliveries
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is null then
    v_ids := array(
      select d.id from yoke_private.deliveries d where d.tenant_id = tenant_id and d.status = 'failed' and d.id < before_id
      order by d.id desc limit max_rows
    );
  else
    perform yoke_private.find_conversation(tenant_id, conversation_id);
    v_ids := array(
      select d.id from (select d.id from yoke_private.deliveries d where d.conversation_id = conversation_id offset 0) d
      where d.id < before_id order by d.id desc limit max_rows
    );
  end if;
  return query select * from yoke.deliveries d where d.id = any (v_ids) order by d.id desc;
end $$;


--
-- Name: FUNCTION delivery_list(tenant_id text, conversation_id uuid, before_id uuid, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.delivery_list(tenant_id text, conversation_id uuid, before_id uuid, max_rows integer) IS 'A page of deliveries, newest first: all of one conversation''s, or else those of a tenant that have failed.';


--
-- Name: delivery_retry(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.delivery_retry(tenant_id text, delivery_id uuid) RETURNS SETOF yoke.deliveries
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
declare
  v_status text;
begin
  select d.status into v_status from yoke_private.deliveries d where d.id = delivery_id and d.tenant_id = tenant_id for update;
  if not found then
    raise exception 'delivery % was not found', delivery_id using errcode = 'YK404';
  elsif v_status = 'failed' then
    update yoke_private.deliveries d
    set status = 'pending', position = default, run_at = now(), queued_at = now(), failures = 0, finished_at = null
    where d.id = delivery_id;
  elsif v_status = 'pending' then
    update yoke_private.deliveries d set run_at = now() where d.id = delivery_id;
  else
    raise exception 'delivery % is %: only a failed or pending one can be retried', delivery_id, v_status using errcode = 'YK409';
  end if;
  perform yoke_private.wake('delivery');
  return query select * from yoke.deliveries d where d.id = delivery_id;
end $$;


--
-- Name: FUNCTION delivery_retry(tenant_id text, delivery_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.delivery_retry(tenant_id text, delivery_id uuid) IS 'Queues a failed delivery again, behind its conversation''s others and from the piece where it stopped. A pending one is tried now instead of at its retry_at.';


--
-- Name: key_authenticate(bytea[]); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.key_authenticate(hashes bytea[]) RETURNS TABLE(item integer, tenant_id text, key_id uuid, actor_id uuid, expires_at timestamp with time zone)
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
begin
  return query
    select (h.position - 1)::integer, c.*
    from unnest(hashes) with ordinality h (hash, position), lateral (
      select k.tenant_id, k.id, null::uuid, null::timestamptz from yoke_private.api_keys k
      where k.secret_hash = h.hash and k.revoked_at is null
      union all
      select t.tenant_id, t.key_id, t.actor_id, t.expires_at from yoke_private.actor_tokens t
      where t.secret_hash = h.hash and t.expires_at > now()
        and (select k.revoked_at is null from yoke_private.api_keys k where k.id = t.key_id)
      limit 1
    ) c;
end $$;


--
-- Name: FUNCTION key_authenticate(hashes bytea[]); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.key_authenticate(hashes bytea[]) IS 'Who holds the keys and tokens with these SHA-256 hashes. item counts them from 0, and one that is not valid now gives no row.';


--
-- Name: key_create(text, text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.key_create(tenant_id text, name text DEFAULT NULL::text) RETURNS TABLE(id uuid, key text)
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
begin
  key := yoke_private.new_secret('yoke_key_');
  insert into yoke_private.api_keys as k (tenant_id, name, hint, secret_hash)
  values (
    yoke_private.check_name('tenant_id', tenant_id), case when name is not null then yoke_private.check_name('name', name) end,
    left(key, 15), sha256(convert_to(key, 'utf8'))
  )
  returning k.id into id;
  return next;
end $$;


--
-- Name: FUNCTION key_create(tenant_id text, name text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.key_create(tenant_id text, name text) IS 'Makes a key that opens the whole tenant over HTTP. It cannot be read again.';


--
-- Name: api_keys; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.api_keys (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    tenant_id text NOT NULL,
    name text,
    hint text NOT NULL,
    secret_hash bytea NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone
);


--
-- Name: keys; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.keys AS
 SELECT k.id,
    k.tenant_id,
    k.name,
    k.hint,
    k.created_at,
    k.revoked_at
   FROM yoke_private.api_keys k;


--
-- Name: VIEW keys; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.keys IS 'The keys of the HTTP API. A key itself is shown once, by key_create, and never stored.';


--
-- Name: COLUMN keys.hint; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.keys.hint IS 'How the key begins.';


--
-- Name: key_list(text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.key_list(tenant_id text) RETURNS SETOF yoke.keys
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  select * from yoke.keys k where k.tenant_id = key_list.tenant_id order by k.id
$$;


--
-- Name: FUNCTION key_list(tenant_id text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.key_list(tenant_id text) IS 'A tenant''s keys, revoked ones too, oldest first.';


--
-- Name: key_mint_token(text, uuid, uuid, interval); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.key_mint_token(tenant_id text, key_id uuid, actor_id uuid, lifetime interval DEFAULT '01:00:00'::interval) RETURNS TABLE(token text, expires_at timestamp with time zone)
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_is_agent boolean := (select a.is_agent from yoke.actors a where a.id = actor_id and a.tenant_id = tenant_id);
begin
  if lifetime is null or lifetime not between interval '1 second' and interval '24 hours' then
    raise exception 'a token''s lifetime must be between 1 second and 24 hours' using errcode = 'YK400';
  end if;
  if not exists (select from yoke_private.api_keys k where k.id = key_id and k.tenant_id = tenant_id and k.revoked_at is null) then
    raise exception 'key % was not found, or is revoked', key_id using errcode = 'YK404';
  end if;
  if v_is_agent is null then
    raise exception 'actor % was not found', actor_id using errcode = 'YK404';
  end if;
  if v_is_agent then
    raise exception 'actor % is an agent, and a token for it would open its monologues', actor_id using errcode = 'YK400';
  end if;

  -- Each new token clears away more than one that has expired, so they never pile up.
  delete from yoke_private.actor_tokens t where t.secret_hash = any (array(
    select old.secret_hash from yoke_private.actor_tokens old
    where old.key_id = key_id and old.expires_at < now() limit 10 for update skip locked
  ));
  token := yoke_private.new_secret('yoke_token_');
  expires_at := clock_timestamp() + lifetime;
  insert into yoke_private.actor_tokens (secret_hash, tenant_id, key_id, actor_id, expires_at)
  values (sha256(convert_to(token, 'utf8')), tenant_id, key_id, actor_id, expires_at);
  return next;
end $$;


--
-- Name: FUNCTION key_mint_token(tenant_id text, key_id uuid, actor_id uuid, lifetime interval); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.key_mint_token(tenant_id text, key_id uuid, actor_id uuid, lifetime interval) IS 'Makes a token with which one actor can do over HTTP what a member can, until it expires or its key is revoked.';


--
-- Name: key_revoke(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.key_revoke(tenant_id text, key_id uuid) RETURNS SETOF yoke.keys
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
begin
  update yoke_private.api_keys k set revoked_at = coalesce(k.revoked_at, now()) where k.id = key_id and k.tenant_id = tenant_id;
  if not found then
    raise exception 'key % was not found', key_id using errcode = 'YK404';
  end if;
  delete from yoke_private.actor_tokens t where t.key_id = key_id;
  return query select * from yoke.keys k where k.id = key_id;
end $$;


--
-- Name: FUNCTION key_revoke(tenant_id text, key_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.key_revoke(tenant_id text, key_id uuid) IS 'Ends a key, with the tokens that it minted and the streams that they hold open.';


--
-- Name: set_aside_discard(text, bigint); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.set_aside_discard(tenant_id text, id bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
  v_row yoke_private.outbox := yoke_private.lock_set_aside(tenant_id, id);
begin
  delete from yoke_private.outbox o where o.stage = v_row.stage and o.id = v_row.id;
  perform yoke_private.emit(
    j.tenant_id, j.forum_id, 'conversation.copy.discarded',
    jsonb_build_object('stage', v_row.stage, 'messageId', v_row.message_id, 'actorId', j.actor_id)
  ) from yoke_private.joins j where j.id = v_row.join_id;
  perform yoke_private.wake(v_row.stage);
end $$;


--
-- Name: FUNCTION set_aside_discard(tenant_id text, id bigint); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.set_aside_discard(tenant_id text, id bigint) IS 'Gives up a row of yoke.set_aside, so that the rows behind it move on. The message stays where it is, and the stream records the loss.';


--
-- Name: outbox; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.outbox (
    stage text NOT NULL,
    id bigint NOT NULL,
    tenant_id text NOT NULL,
    join_id uuid NOT NULL,
    message_id uuid,
    turn_id uuid,
    note text,
    attempts integer DEFAULT 0 NOT NULL,
    error text,
    retry_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0');


--
-- Name: set_aside; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.set_aside AS
 SELECT o.id,
    o.tenant_id,
    o.stage,
    j.forum_id AS conversation_id,
    j.actor_id,
    o.message_id,
    o.attempts,
    o.error,
    o.retry_at,
    o.created_at
   FROM (yoke_private.outbox o
     JOIN yoke_private.joins j ON ((j.id = o.join_id)))
  WHERE (o.retry_at IS NOT NULL);


--
-- Name: VIEW set_aside; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.set_aside IS 'Copies that ingestion or egress failed to make. Each is retried with back-off, and holds back only the later ones of its agent and forum.';


--
-- Name: set_aside_list(text, bigint, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.set_aside_list(tenant_id text, after_id bigint DEFAULT NULL::bigint, max_rows integer DEFAULT 100) RETURNS SETOF yoke.set_aside
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  return query select * from (select * from yoke.set_aside s where s.tenant_id = tenant_id offset 0) s
    where s.id > coalesce(after_id, 0) order by s.id limit yoke_private.check_page(max_rows);
end $$;


--
-- Name: FUNCTION set_aside_list(tenant_id text, after_id bigint, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.set_aside_list(tenant_id text, after_id bigint, max_rows integer) IS 'A page of a tenant''s rows of yoke.set_aside, oldest first.';


--
-- Name: set_aside_retry(text, bigint); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.set_aside_retry(tenant_id text, id bigint) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
  v_row yoke_private.outbox := yoke_private.lock_set_aside(tenant_id, id);
begin
  update yoke_private.outbox o set retry_at = now() where o.stage = v_row.stage and o.id = v_row.id;
  perform yoke_private.wake(v_row.stage);
end $$;


--
-- Name: FUNCTION set_aside_retry(tenant_id text, id bigint); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.set_aside_retry(tenant_id text, id bigint) IS 'Tries a row of yoke.set_aside again now, instead of at its retry_at.';


--
-- Name: stream_pull(text, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.stream_pull(name text, max_rows integer DEFAULT 100) RETURNS SETOF yoke.stream
    LANGUAGE plpgsql SECURITY DEFINER ROWS 100
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_sort TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_subscription yoke_private.subscriptions := yoke_private.find_subscription(name);
  v_room integer := yoke_private.check_page(max_rows);
  v_firsts cursor for
    select e.conversation_id from yoke_private.unpulled_events e
    where e.subscription_id = v_subscription.id and e.position = (
      select min(lane.position) from yoke_private.unpulled_events lane
      where lane.conversation_id = e.conversation_id and lane.subscription_id = e.subscription_id
    )
    order by e.position for update skip locked;
  v_row tid;
  v_taken tid[] := '{}';
begin
  if v_subscription.kind <> 'pull' then
    raise exception 'subscription % is a bridge''s: see yoke.deliveries', quote_literal(name) using errcode = 'YK400';
  end if;
  for v_first in v_firsts loop
    for v_row in
      select e.ctid from yoke_private.unpulled_events e
      where e.conversation_id = v_first.conversation_id and e.subscription_id = v_subscription.id order by e.position limit v_room
    loop
      -- An event that committed late can be first while another consumer holds those after it.
      perform from yoke_private.unpulled_events e where e.ctid = v_row for update skip locked;
      exit when not found;
      v_taken := v_taken || v_row;
      v_room := v_room - 1;
    end loop;
    exit when v_room = 0;
  end loop;
  return query
    with taken as (
      delete from yoke_private.unpulled_events e where e.ctid = any (v_taken) returning e.*
    )
    select (t.event).* from taken t order by t.position;
end $$;


--
-- Name: FUNCTION stream_pull(name text, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.stream_pull(name text, max_rows integer) IS 'Takes a subscription''s next stream rows, in order within each conversation. Your commit acknowledges them, and a rollback puts them back. Never waits.';


--
-- Name: stream_set_retention(interval); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.stream_set_retention(retention interval) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
begin
  if retention is null or retention not between interval '0' and interval '1000 years' then
    raise exception 'retention must be between zero and 1000 years' using errcode = 'YK400';
  end if;
  update yoke_private.settings set stream_retention = retention where singleton;
end $$;


--
-- Name: FUNCTION stream_set_retention(retention interval); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.stream_set_retention(retention interval) IS 'Sets how long stream rows are kept; the default is 7 days. Messages are never pruned.';


--
-- Name: unpulled_events; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.unpulled_events (
    subscription_id uuid NOT NULL,
    "position" bigint NOT NULL,
    tenant_id text NOT NULL,
    conversation_id uuid NOT NULL,
    event yoke.stream NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0');


--
-- Name: subscriptions; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.subscriptions AS
 SELECT s.name,
    (s.kind <> 'pull'::text) AS is_bridge,
    s.types,
    s.only_tenant_id AS tenant_id,
    s.only_conversation_id AS conversation_id,
    s.include_monologues,
    q.pending,
    q.oldest_at,
    s.created_at
   FROM yoke_private.subscriptions s,
    LATERAL ( SELECT (count(*))::integer AS pending,
            min(q_1.created_at) AS oldest_at
           FROM ( SELECT (e.event).created_at AS created_at
                   FROM yoke_private.unpulled_events e
                  WHERE (e.subscription_id = s.id)
                UNION ALL
                 SELECT d.queued_at
                   FROM yoke_private.deliveries d
                  WHERE ((d.subscription_id = s.id) AND (d.finished_at IS NULL))) q_1) q;


--
-- Name: VIEW subscriptions; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.subscriptions IS 'Each subscription and bridge, with its filters and what it has yet to take.';


--
-- Name: stream_subscribe(text, text[], text, uuid, boolean); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.stream_subscribe(name text, types text[] DEFAULT NULL::text[], tenant_id text DEFAULT NULL::text, conversation_id uuid DEFAULT NULL::uuid, include_monologues boolean DEFAULT false) RETURNS SETOF yoke.subscriptions
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
begin
  perform yoke_private.subscribe(name, 'pull', types, tenant_id, conversation_id, include_monologues);
  return query select * from yoke.subscriptions s where s.name = name;
end $$;


--
-- Name: FUNCTION stream_subscribe(name text, types text[], tenant_id text, conversation_id uuid, include_monologues boolean); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.stream_subscribe(name text, types text[], tenant_id text, conversation_id uuid, include_monologues boolean) IS 'Queues matching stream rows for stream_pull from now on. A null filter matches all. Subscribing again replaces the filters and keeps the queue.';


--
-- Name: stream_unsubscribe(text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.stream_unsubscribe(name text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
declare
  v_id uuid := (yoke_private.find_subscription(name)).id;
begin
  -- Posts and consumers may still be adding and taking its rows, so those are left to subscriptions_prune.
  delete from yoke_private.subscriptions s where s.id = v_id;
end $$;


--
-- Name: FUNCTION stream_unsubscribe(name text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.stream_unsubscribe(name text) IS 'Ends a subscription, or that of a bridge that is no longer configured, and discards its queue.';


--
-- Name: tenant_backlog(text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.tenant_backlog(tenant_id text) RETURNS TABLE(stage text, pending integer, set_aside integer, oldest_at timestamp with time zone)
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  select w.stage, count(*)::integer, (count(*) filter (where w.set_aside))::integer, min(w.created_at)
  from yoke_private.pending_work w where w.tenant_id = tenant_backlog.tenant_id
  group by w.stage order by w.stage
$$;


--
-- Name: FUNCTION tenant_backlog(tenant_id text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.tenant_backlog(tenant_id text) IS 'One tenant''s share of yoke.backlog.';


--
-- Name: tenant_delete(text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.tenant_delete(tenant_id text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $_$
#variable_conflict use_variable
declare
  v_forum_ids uuid[] := array(
    select c.id from yoke.conversations c where c.tenant_id = tenant_id and c.join_id is null order by c.id
  );
  v_table regclass;
begin
  perform yoke_private.check_name('tenant_id', tenant_id);
  perform yoke_private.lock_forum(tenant_id, id) from unnest(v_forum_ids) id;
  perform yoke_private.forums_drop(v_forum_ids);
  delete from yoke_private.subscriptions s where s.only_tenant_id = tenant_id and s.kind = 'pull';
  -- Found in the catalogue, so that no table is forgotten. One that hangs from a conversation is already empty.
  for v_table in
    select c.oid from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attname = 'tenant_id'
    where c.relkind = 'r' and c.relnamespace in ('yoke'::regnamespace, 'yoke_private'::regnamespace)
      and c.relname not in ('conversations', 'stream', 'outbox', 'live_turns', 'ended_turns', 'unpulled_events', 'deliveries')
      and not exists (
        select from pg_constraint k
        where k.conrelid = c.oid and k.confrelid in ('yoke.conversations'::regclass, 'yoke.messages'::regclass)
          and not exists (select from pg_attribute n where n.attrelid = c.oid and n.attnum = any (k.conkey) and not n.attnotnull)
      )
  loop
    execute format('delete from %s where tenant_id = $1', v_table) using tenant_id;
  end loop;
end $_$;


--
-- Name: FUNCTION tenant_delete(tenant_id text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.tenant_delete(tenant_id text) IS 'Deletes everything that Yoke holds for a tenant.';


--
-- Name: tenant_workers(text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.tenant_workers(tenant_id text) RETURNS TABLE(id uuid, running_turns integer, listening boolean, started_at timestamp with time zone, seen_at timestamp with time zone)
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  select w.id, (
    select count(*) from yoke_private.live_turns t where t.worker_id = w.id and t.status = 'running' and t.tenant_id = tenant_workers.tenant_id
  )::integer, w.listening, w.started_at, w.seen_at
  from yoke.workers w order by w.started_at
$$;


--
-- Name: FUNCTION tenant_workers(tenant_id text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.tenant_workers(tenant_id text) IS 'yoke.workers as a tenant may see it: without hosts, and counting only its own turns.';


--
-- Name: tool_calls; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.tool_calls (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    tenant_id text NOT NULL,
    join_id uuid NOT NULL,
    turn_id uuid NOT NULL,
    message_id uuid NOT NULL,
    tool_call_id text NOT NULL,
    name text NOT NULL,
    kind text NOT NULL,
    repeatable boolean NOT NULL,
    timeout interval NOT NULL,
    status text NOT NULL,
    fence integer,
    attempts integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone,
    claimed_until timestamp with time zone,
    decision text,
    decided_by text,
    decided_at timestamp with time zone,
    reason text,
    is_error boolean,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    CONSTRAINT tool_calls_decision_check CHECK ((decision = ANY (ARRAY['pending'::text, 'approved'::text, 'denied'::text, 'expired'::text, 'cancelled'::text]))),
    CONSTRAINT tool_calls_kind_check CHECK ((kind = ANY (ARRAY['worker'::text, 'sql'::text, 'external'::text]))),
    CONSTRAINT tool_calls_status_check CHECK ((status = ANY (ARRAY['approval'::text, 'ready'::text, 'running'::text, 'done'::text])))
);


--
-- Name: tool_calls; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.tool_calls AS
 SELECT c.id,
    c.tenant_id,
    j.forum_id AS conversation_id,
    j.actor_id,
    c.turn_id,
    c.message_id,
    c.tool_call_id,
    c.name,
    ( SELECT jsonb_path_query_first(m.body, 'strict $."parts"[*]?(@."toolCallId" == $"id")."input"'::jsonpath, jsonb_build_object('id', c.tool_call_id)) AS jsonb_path_query_first
           FROM yoke.messages m
          WHERE (m.id = c.message_id)) AS input,
    c.kind,
    c.status,
    c.attempts,
    c.is_error,
    c.due_at,
    c.created_at,
    c.started_at,
    c.finished_at
   FROM yoke_private.tool_calls c,
    LATERAL ( SELECT j_1.id,
            j_1.tenant_id,
            j_1.forum_id,
            j_1.branch_id,
            j_1.actor_id,
            j_1.forum_participant_id,
            j_1.monologue_id,
            j_1.monologue_participant_id,
            j_1.state
           FROM yoke_private.joins j_1
          WHERE (j_1.id = c.join_id)
         LIMIT 1) j;


--
-- Name: VIEW tool_calls; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.tool_calls IS 'Each call that a model made. Its result is a message in the monologue.';


--
-- Name: COLUMN tool_calls.kind; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.tool_calls.kind IS 'worker (TypeScript), sql or external.';


--
-- Name: COLUMN tool_calls.status; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.tool_calls.status IS 'approval, ready, running or done.';


--
-- Name: COLUMN tool_calls.due_at; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.tool_calls.due_at IS 'When the approval expires, or the external call times out.';


--
-- Name: approvals; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.approvals AS
 SELECT c.id,
    c.tenant_id,
    v.conversation_id,
    v.actor_id,
    c.turn_id,
    c.name,
    v.input,
    c.decision AS status,
    c.decided_by,
    c.reason,
    c.created_at,
        CASE
            WHEN (c.decision = 'pending'::text) THEN c.due_at
            ELSE NULL::timestamp with time zone
        END AS expires_at,
    c.decided_at
   FROM (yoke_private.tool_calls c
     JOIN yoke.tool_calls v ON ((v.id = c.id)))
  WHERE (c.decision IS NOT NULL);


--
-- Name: VIEW approvals; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.approvals IS 'Tool calls that need, or needed, a person''s approval.';


--
-- Name: COLUMN approvals.input; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.approvals.input IS 'Exactly what runs once approved.';


--
-- Name: COLUMN approvals.status; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.approvals.status IS 'pending, approved, denied, expired or cancelled.';


--
-- Name: tool_approve(text, uuid, text, text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.tool_approve(tenant_id text, call_id uuid, decided_by text, reason text DEFAULT NULL::text) RETURNS SETOF yoke.approvals
    LANGUAGE sql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  select * from yoke_private.call_decide(tenant_id, call_id, 'approved', decided_by, reason)
$$;


--
-- Name: FUNCTION tool_approve(tenant_id text, call_id uuid, decided_by text, reason text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.tool_approve(tenant_id text, call_id uuid, decided_by text, reason text) IS 'Lets a call in yoke.approvals run, with exactly the input shown there, and records who decided and why.';


--
-- Name: tool_claim(text[], integer, interval, text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.tool_claim(names text[], max_rows integer DEFAULT 1, lease interval DEFAULT '00:00:30'::interval, tenant_id text DEFAULT NULL::text) RETURNS SETOF yoke.tool_calls
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_ids uuid[] := '{}';
  v_next uuid[];
begin
  if coalesce(cardinality(names), 0) = 0 then
    raise exception 'names must list at least one tool' using errcode = 'YK400';
  elsif lease is null or lease <= '0' then
    raise exception 'lease must be longer than zero' using errcode = 'YK400';
  end if;
  max_rows := yoke_private.check_page(max_rows);
  -- Each tool's queue is read in the order of its own index. One search by id would walk every call that was ever made.
  while cardinality(v_ids) < max_rows loop
    v_next := array(
      select distinct c.id from unnest(names) n (name), lateral (
        select c.id from yoke_private.tool_calls c
        where c.kind = 'external' and c.status in ('ready', 'running') and c.name = any (array[n.name])
          and c.id > yoke_private.page_after(v_next[cardinality(v_next)]) and (tenant_id is null or c.tenant_id = tenant_id)
          and yoke_private.is_on_offer(c)
        order by c.name, c.id limit max_rows
      ) c
      order by c.id limit max_rows - cardinality(v_ids)
    );
    exit when v_next = '{}';
    v_ids := v_ids || array(
      select c.id from yoke_private.tool_calls c where c.id = any (v_next) and yoke_private.is_on_offer(c) for no key update skip locked
    );
  end loop;
  update yoke_private.tool_calls c set
    status = 'running', attempts = c.attempts + 1, claimed_until = clock_timestamp() + lease, started_at = clock_timestamp()
  where c.id = any (v_ids);
  return query select * from yoke.tool_calls c where c.id = any (v_ids) order by c.id;
end $$;


--
-- Name: FUNCTION tool_claim(names text[], max_rows integer, lease interval, tenant_id text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.tool_claim(names text[], max_rows integer, lease interval, tenant_id text) IS 'Takes waiting calls of these external tools, oldest first, in every tenant unless one is named. A call that is not completed comes back when its lease ends. Channel yoke_tools announces new ones.';


--
-- Name: tool_complete(text, uuid, jsonb, boolean); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.tool_complete(tenant_id text, call_id uuid, output jsonb, is_error boolean DEFAULT false) RETURNS SETOF yoke.tool_calls
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(tenant_id, call_id);
  v_refusal text := case
    when v_call.kind <> 'external' then 'is not of an external tool'
    when v_call.status = 'approval' then 'has not been approved'
    when v_call.status = 'done' then 'already has its result: it was completed, cancelled, denied or timed out'
  end;
begin
  if v_refusal is not null then
    raise exception 'tool call % %', call_id, v_refusal using errcode = 'YK409';
  end if;
  perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object('callId', call_id, 'output', output, 'isError', is_error is true)));
  return query select * from yoke.tool_calls c where c.id = call_id;
end $$;


--
-- Name: FUNCTION tool_complete(tenant_id text, call_id uuid, output jsonb, is_error boolean); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.tool_complete(tenant_id text, call_id uuid, output jsonb, is_error boolean) IS 'Stores an external call''s result in the caller''s transaction. A call that already has one raises YK409, which rolls the caller''s writes back too, so they happen exactly once.';


--
-- Name: tools; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.tools (
    name text NOT NULL,
    description text NOT NULL,
    input_schema jsonb NOT NULL,
    handler text,
    approval boolean NOT NULL,
    timeout interval,
    approval_timeout interval
);


--
-- Name: tools; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.tools AS
 SELECT t.name,
    t.description,
    t.input_schema,
    t.handler,
    t.approval,
    t.timeout,
    t.approval_timeout
   FROM yoke_private.tools t;


--
-- Name: VIEW tools; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.tools IS 'The tools that tool_define has registered. One without a handler is external.';


--
-- Name: tool_define(text, text, jsonb, regproc, boolean, interval, interval); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.tool_define(name text, description text, input_schema jsonb DEFAULT '{"type": "object"}'::jsonb, handler regproc DEFAULT NULL::regproc, approval boolean DEFAULT false, timeout interval DEFAULT NULL::interval, approval_timeout interval DEFAULT NULL::interval) RETURNS SETOF yoke.tools
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
#variable_conflict use_variable
declare
  v_refusal text := case
    when name is null or name !~ '^[A-Za-z0-9_-]{1,64}$' then 'name must be 1 to 64 letters, digits, underscores or hyphens'
    when description is null then 'description is required'
    when yoke_private.check_object('input_schema', input_schema) ->> 'type' is distinct from 'object'
      then 'input_schema must be a JSON Schema with "type": "object"'
    when least(timeout, approval_timeout) < '1 millisecond' then 'timeout and approval_timeout must be longer than zero'
    when handler is not null and timeout > '24 days' then 'timeout must be at most 24 days'
  end;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  end if;
  perform yoke.tool_drop(name);
  insert into yoke_private.tools (name, description, input_schema, handler, approval, timeout, approval_timeout) values (
    name, description, input_schema, case when handler is not null then yoke_private.check_handler(handler) end,
    approval is true, timeout, approval_timeout
  );
  return query select * from yoke.tools t where t.name = name;
end $_$;


--
-- Name: FUNCTION tool_define(name text, description text, input_schema jsonb, handler regproc, approval boolean, timeout interval, approval_timeout interval); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.tool_define(name text, description text, input_schema jsonb, handler regproc, approval boolean, timeout interval, approval_timeout interval) IS 'Registers a tool that agents can list, replacing one of the same name. With a handler, a SECURITY DEFINER function of (input jsonb, context jsonb), it is a SQL tool; without, an external one.';


--
-- Name: tool_deny(text, uuid, text, text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.tool_deny(tenant_id text, call_id uuid, decided_by text, reason text DEFAULT NULL::text) RETURNS SETOF yoke.approvals
    LANGUAGE sql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  select * from yoke_private.call_decide(tenant_id, call_id, 'denied', decided_by, reason)
$$;


--
-- Name: FUNCTION tool_deny(tenant_id text, call_id uuid, decided_by text, reason text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.tool_deny(tenant_id text, call_id uuid, decided_by text, reason text) IS 'Refuses a call in yoke.approvals, and records who decided. The model is given the reason.';


--
-- Name: tool_drop(text); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.tool_drop(name text) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  update yoke_private.settings set tools_version = tools_version + 1 where singleton;
  delete from yoke_private.tools t where t.name = tool_drop.name;
$$;


--
-- Name: FUNCTION tool_drop(name text); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.tool_drop(name text) IS 'Removes a tool that tool_define registered. Turns of agents that still list it fail.';


--
-- Name: tool_list_approvals(text, uuid, text, uuid, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.tool_list_approvals(tenant_id text, conversation_id uuid DEFAULT NULL::uuid, status text DEFAULT NULL::text, before_id uuid DEFAULT NULL::uuid, max_rows integer DEFAULT 100) RETURNS SETOF yoke.approvals
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_statuses text[] := yoke_private.check_status(status, '{pending,approved,denied,expired,cancelled}');
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is null then
    v_ids := array(
      select c.id from unnest(v_statuses) s (decision), lateral (
        select c.id from yoke_private.tool_calls c where c.decision = s.decision and c.tenant_id = tenant_id and c.id < before_id
        order by c.id desc limit max_rows
      ) c
      order by c.id desc limit max_rows
    );
  else
    v_ids := array(
      select c.id from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) j (id), unnest(v_statuses) s (decision), lateral (
        select c.id from yoke_private.tool_calls c where c.join_id = j.id and c.decision = s.decision and c.id < before_id
        order by c.id desc limit max_rows
      ) c
      order by c.id desc limit max_rows
    );
  end if;
  return query select a.* from unnest(v_ids) listed (id), lateral (select * from yoke.approvals a where a.id = listed.id limit 1) a
    order by a.id desc;
end $$;


--
-- Name: FUNCTION tool_list_approvals(tenant_id text, conversation_id uuid, status text, before_id uuid, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.tool_list_approvals(tenant_id text, conversation_id uuid, status text, before_id uuid, max_rows integer) IS 'A page of a tenant''s or a forum''s approvals, newest first.';


--
-- Name: tool_list_calls(text, uuid, uuid, uuid, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.tool_list_calls(tenant_id text, conversation_id uuid DEFAULT NULL::uuid, turn_id uuid DEFAULT NULL::uuid, before_id uuid DEFAULT NULL::uuid, max_rows integer DEFAULT 100) RETURNS SETOF yoke.tool_calls
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_ids uuid[];
begin
  if num_nonnulls(conversation_id, turn_id) <> 1 then
    raise exception 'name either a conversation or a turn' using errcode = 'YK400';
  end if;
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if turn_id is not null then
    perform yoke_private.find_turn(tenant_id, turn_id);
    v_ids := array(select c.id from yoke_private.tool_calls c where c.turn_id = turn_id);
  else
    v_ids := array(
      select c.id from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) j (id), lateral (
        select c.id from yoke_private.tool_calls c where c.join_id = j.id and c.id < before_id order by c.id desc limit max_rows
      ) c
    );
  end if;
  v_ids := array(select id from unnest(v_ids) id where id < before_id order by id desc limit max_rows);
  return query select * from yoke.tool_calls c where c.id = any (v_ids) order by c.id desc;
end $$;


--
-- Name: FUNCTION tool_list_calls(tenant_id text, conversation_id uuid, turn_id uuid, before_id uuid, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.tool_list_calls(tenant_id text, conversation_id uuid, turn_id uuid, before_id uuid, max_rows integer) IS 'A page of the tool calls of a forum or of a turn, newest first.';


--
-- Name: ended_turns; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.ended_turns (
    id uuid NOT NULL,
    tenant_id text NOT NULL,
    join_id uuid NOT NULL,
    status text NOT NULL,
    fence integer NOT NULL,
    steps integer NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    error text,
    created_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);


--
-- Name: live_turns; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.live_turns (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    tenant_id text NOT NULL,
    join_id uuid NOT NULL,
    monologue_id uuid NOT NULL,
    status text DEFAULT 'queued'::text NOT NULL,
    compaction_requested boolean DEFAULT false NOT NULL,
    only_compacts boolean DEFAULT false NOT NULL,
    run_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    worker_id uuid,
    fence integer DEFAULT 0 NOT NULL,
    steps integer DEFAULT 0 NOT NULL,
    steps_before_retry integer DEFAULT 0 NOT NULL,
    open_calls integer DEFAULT 0 NOT NULL,
    ends_after_calls boolean DEFAULT false NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    input_tokens bigint DEFAULT 0 NOT NULL,
    output_tokens bigint DEFAULT 0 NOT NULL,
    error text,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    started_at timestamp with time zone,
    claimed_at timestamp with time zone
)
WITH (fillfactor='70', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0');


--
-- Name: turns; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.turns AS
 SELECT t.id,
    t.tenant_id,
    j.forum_id AS conversation_id,
    j.branch_id,
    j.actor_id,
    t.status,
    t.steps,
    t.input_tokens,
    t.output_tokens,
    t.error,
    t.created_at,
    t.started_at,
    t.finished_at
   FROM (( SELECT live_turns.id,
            live_turns.tenant_id,
            live_turns.join_id,
            live_turns.status,
            live_turns.steps,
            live_turns.input_tokens,
            live_turns.output_tokens,
            live_turns.error,
            live_turns.created_at,
            live_turns.started_at,
            NULL::timestamp with time zone AS finished_at,
            live_turns.only_compacts
           FROM yoke_private.live_turns
        UNION ALL
         SELECT ended_turns.id,
            ended_turns.tenant_id,
            ended_turns.join_id,
            ended_turns.status,
            ended_turns.steps,
            ended_turns.input_tokens,
            ended_turns.output_tokens,
            ended_turns.error,
            ended_turns.created_at,
            ended_turns.started_at,
            ended_turns.finished_at,
            false
           FROM yoke_private.ended_turns) t
     JOIN yoke_private.joins j ON ((j.id = t.join_id)))
  WHERE (NOT t.only_compacts);


--
-- Name: VIEW turns; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.turns IS 'An agent''s work from new input to its last output.';


--
-- Name: COLUMN turns.conversation_id; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.turns.conversation_id IS 'The forum.';


--
-- Name: COLUMN turns.status; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.turns.status IS 'queued, running, waiting (for an approval or an external tool), done, failed or cancelled.';


--
-- Name: COLUMN turns.error; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.turns.error IS 'Why the turn failed, or why its step is to be tried again.';


--
-- Name: turn_cancel(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.turn_cancel(tenant_id text, turn_id uuid) RETURNS SETOF yoke.turns
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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


--
-- Name: FUNCTION turn_cancel(tenant_id text, turn_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.turn_cancel(tenant_id text, turn_id uuid) IS 'Stops a turn: its model call and tools are aborted, and nothing more of it is forwarded. A turn that has ended is returned as it is.';


--
-- Name: turn_explain(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.turn_explain(tenant_id text, message_id uuid) RETURNS TABLE(agent text, at timestamp with time zone, event text, detail text, actor_id uuid, turn_id uuid, subject_id uuid)
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_message yoke.messages := yoke_private.find_message(tenant_id, message_id);
begin
  -- A reply's deliveries are told with its turn.
  return query select null, f.at, f.event, f.detail, null::uuid, f.turn_id, f.message_id
    from yoke_private.explain_deliveries(v_message) f where v_message.turn_id is null;
  return query
    select i.name, f.at, f.event, f.detail, j.actor_id, f.turn_id, f.message_id
    from yoke_private.joins j join yoke.actor_instances i on i.actor_id = j.actor_id,
      yoke_private.explain_join(v_message, j) with ordinality f
    where j.id = any (array(
      select c.join_id from yoke.conversations c where c.id = v_message.conversation_id
      union all
      select t.id from yoke_private.joins t where coalesce(t.branch_id, t.forum_id) = coalesce(v_message.branch_id, v_message.conversation_id)
    ))
    order by i.name, j.id, f.ordinality;
  if not found then
    return query select null, v_message.created_at, 'no_agent', 'No agent was in the forum.', null::uuid, null::uuid, message_id;
  end if;
end $$;


--
-- Name: FUNCTION turn_explain(tenant_id text, message_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.turn_explain(tenant_id text, message_id uuid) IS 'Tells why a message got its answer or got none, a line for each thing that each agent did: its gate, steps, tools, approvals, tokens, replies and deliveries.';


--
-- Name: turn_for_message(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.turn_for_message(tenant_id text, message_id uuid) RETURNS SETOF yoke.turns
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_copies uuid[] := yoke_private.message_copies((yoke_private.find_message(tenant_id, message_id)).id);
  v_turn_ids uuid[] := array(select m.turn_id from yoke.messages m where m.id = any (v_copies));
begin
  return query select * from yoke.turns t where t.id = any (v_turn_ids) order by t.id;
end $$;


--
-- Name: FUNCTION turn_for_message(tenant_id text, message_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.turn_for_message(tenant_id text, message_id uuid) IS 'The turns that took or wrote a message, one for each agent. There is none until ingestion has run, or if no agent is to answer it.';


--
-- Name: turn_get(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.turn_get(tenant_id text, turn_id uuid) RETURNS SETOF yoke.turns
    LANGUAGE plpgsql STABLE SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
begin
  return next yoke_private.find_turn(tenant_id, turn_id);
end $$;


--
-- Name: FUNCTION turn_get(tenant_id text, turn_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.turn_get(tenant_id text, turn_id uuid) IS 'One turn.';


--
-- Name: turn_list(text, uuid, text, uuid, integer); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.turn_list(tenant_id text, conversation_id uuid DEFAULT NULL::uuid, status text DEFAULT NULL::text, before_id uuid DEFAULT NULL::uuid, max_rows integer DEFAULT 100) RETURNS SETOF yoke.turns
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
#variable_conflict use_variable
declare
  v_statuses text[] := yoke_private.check_status(status, '{queued,running,waiting,done,failed,cancelled}');
  v_ids uuid[];
begin
  before_id := yoke_private.page_before(before_id);
  max_rows := yoke_private.check_page(max_rows);
  if conversation_id is not null then
    v_ids := array(
      select t.id from unnest(yoke_private.forum_joins(tenant_id, conversation_id)) j (id), lateral (
        select t.id from yoke_private.live_turns t where t.monologue_id = (select own.monologue_id from yoke_private.joins own where own.id = j.id)
        union all (
          select t.id from yoke_private.ended_turns t
          where v_statuses && '{done,failed,cancelled}' and t.join_id = j.id and t.id < before_id and t.status = any (v_statuses)
          order by t.id desc limit max_rows
        )
      ) t
    );
  elsif status in ('failed', 'cancelled') then
    v_ids := array(
      select t.id from yoke_private.ended_turns t where t.tenant_id = tenant_id and t.status = status and t.status <> 'done' and t.id < before_id
      order by t.id desc limit max_rows
    );
  elsif status <> 'done' then
    v_ids := array(
      select t.id from yoke_private.live_turns t where t.tenant_id = tenant_id and t.status = status and not t.only_compacts and t.id < before_id
      order by t.id desc limit max_rows
    );
  else
    -- An index of every turn by tenant would slow each one down.
    raise exception 'name a conversation, or a status other than done' using errcode = 'YK400';
  end if;
  return query select * from (select * from yoke.turns t where t.id = any (v_ids) offset 0) t
    where t.id < before_id and t.status = any (v_statuses) order by t.id desc limit max_rows;
end $$;


--
-- Name: FUNCTION turn_list(tenant_id text, conversation_id uuid, status text, before_id uuid, max_rows integer); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.turn_list(tenant_id text, conversation_id uuid, status text, before_id uuid, max_rows integer) IS 'A page of turns, newest first: those of a forum, or a tenant''s with any one status but done.';


--
-- Name: turn_retry(text, uuid); Type: FUNCTION; Schema: yoke; Owner: -
--

CREATE FUNCTION yoke.turn_retry(tenant_id text, turn_id uuid) RETURNS SETOF yoke.turns
    LANGUAGE plpgsql SECURITY DEFINER ROWS 1
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
#variable_conflict use_variable
declare
  v_join yoke_private.joins := yoke_private.lock_monologue(
    (select t.join_id from yoke_private.ended_turns t where t.id = turn_id and t.tenant_id = tenant_id)
  );
  v_status text := (yoke_private.find_turn(tenant_id, turn_id)).status;
begin
  if v_status not in ('failed', 'cancelled') or v_join.id is null then
    raise exception 'turn % is %: only a failed or cancelled turn can be retried', turn_id, v_status using errcode = 'YK409';
  elsif v_join.state <> 'active' then
    raise exception 'the agent of turn % %', turn_id, case v_join.state when 'left' then 'has left the forum' else 'is paused' end
      using errcode = 'YK409';
  elsif exists (select from yoke_private.live_turns t where t.monologue_id = v_join.monologue_id) then
    raise exception 'the agent of turn % is busy with another turn in this forum: retry when that has ended', turn_id
      using errcode = 'YK409';
  elsif not yoke_private.turn_has_input(turn_id, v_join.monologue_id) then
    raise exception 'turn % has nothing to answer: it was only a compaction, or its input has been erased or summarised', turn_id
      using errcode = 'YK409';
  end if;

  with revived as (
    delete from yoke_private.ended_turns t where t.id = turn_id returning t.*
  )
  insert into yoke_private.live_turns (
    id, tenant_id, join_id, monologue_id, fence, steps, steps_before_retry, input_tokens, output_tokens, created_at, started_at
  )
  select t.id, t.tenant_id, t.join_id, v_join.monologue_id, t.fence + 1, t.steps, t.steps, t.input_tokens, t.output_tokens,
    t.created_at, t.started_at
  from revived t;
  perform yoke_private.wake('processor');
  return next yoke_private.find_turn(tenant_id, turn_id);
end $$;


--
-- Name: FUNCTION turn_retry(tenant_id text, turn_id uuid); Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON FUNCTION yoke.turn_retry(tenant_id text, turn_id uuid) IS 'Queues a failed or cancelled turn again. It carries on after its stored steps, with a fresh step limit, and repeats no tool call by itself.';


--
-- Name: access_apply(text, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.access_apply(p_grantee text, p_level text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_object record;
begin
  execute format('revoke all on schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all routines in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all tables in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  execute format('revoke all on all sequences in schema yoke, yoke_private, yoke_worker from %s', p_grantee);
  if p_level is null then
    return;
  end if;
  execute format('grant usage on schema yoke to %s', p_grantee);
  for v_object in select * from yoke_private.access_objects o where o.level in ('member', p_level) loop
    execute format('grant %s on %s to %s', v_object.privilege, v_object.target, p_grantee);
  end loop;
  if p_level = 'app' then
    execute format('grant references on yoke.actors, yoke.conversations, yoke.participants, yoke.messages, yoke.blobs to %s', p_grantee);
  end if;
end $$;


--
-- Name: access_sync(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.access_sync() RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  perform yoke_private.access_apply('public', null);
  perform yoke_private.access_apply(a.grantee::regrole::text, case
    when bool_or(o.name = 'access_sync') then null -- no level includes this, so default privileges did it
    when bool_or(o.name = 'app_level') then 'app'
    when bool_or(o.name = 'member_level') then 'member'
  end)
  from (
    select p.proname, p.proacl, p.proowner from pg_proc p where p.pronamespace = 'yoke_private'::regnamespace
    union all
    select null, d.defaclacl, d.defaclrole from pg_default_acl d join pg_namespace n on n.nspowner = d.defaclrole
    where n.nspname = 'yoke_private' and d.defaclnamespace = 0
  ) o (name, acl, owner), aclexplode(o.acl) a
  where a.grantee not in (0, o.owner)
  group by a.grantee;
end $$;


--
-- Name: actor_of(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.actor_of(p_participant_id uuid) RETURNS uuid
    LANGUAGE plpgsql STABLE STRICT
    AS $$
begin
  return (select p.actor_id from yoke.participants p where p.id = p_participant_id);
end $$;


--
-- Name: agent_participant(uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.agent_participant(p_monologue_id uuid, p_actor_id uuid) RETURNS TABLE(id uuid)
    LANGUAGE sql STABLE ROWS 1
    AS $$
  select p.id from yoke.participants p where p.actor_id = p_actor_id and p.conversation_id = p_monologue_id limit 1
$$;


--
-- Name: agent_setting(yoke.actor_instances, jsonb, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.agent_setting(p_agent yoke.actor_instances, p_definitions jsonb, p_key text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN COALESCE(((p_agent).config ->> p_key), ((p_definitions -> (p_agent).name) ->> p_key));


--
-- Name: allow(text, text[]); Type: PROCEDURE; Schema: yoke_private; Owner: -
--

CREATE PROCEDURE yoke_private.allow(IN p_level text, VARIADIC p_objects text[])
    LANGUAGE sql
    AS $$
  insert into yoke_private.access_rules (object, level) select unnest(p_objects), p_level
  on conflict (object) do update set level = excluded.level
$$;


--
-- Name: announce(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.announce() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
  perform yoke_private.notify('yoke_stream', format(
    '{"type":"%s","conversationId":"%s","seq":%s}', e.type, e.conversation_id, coalesce(e.payload ->> 'seq', 'null')
  ))
  from events e;
  return null;
end $$;


--
-- Name: app_level(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.app_level() RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN true;


--
-- Name: append(yoke_private.draft[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.append(p_drafts yoke_private.draft[]) RETURNS yoke.messages[]
    LANGUAGE plpgsql
    AS $_$
declare
  v_tick constant interval := '1 microsecond';
  v_draft yoke_private.draft;
  v_at integer;
  -- One element for each conversation:
  v_ids uuid[] := '{}';
  v_counts integer[];
  v_seqs integer[];
  v_times timestamptz[];
  v_has_input boolean[];
  v_needs_turn uuid[];
  v_started_in uuid[];
  v_started uuid[];
  v_has_links boolean;
  v_messages yoke.messages[];
begin
  if p_drafts is null then
    return '{}';
  end if;
  foreach v_draft in array p_drafts loop
    v_at := coalesce(array_position(v_ids, v_draft.conversation_id), cardinality(v_ids) + 1);
    v_ids[v_at] := v_draft.conversation_id;
    v_counts[v_at] := coalesce(v_counts[v_at], 0) + 1;
    v_has_links := v_has_links or v_draft.relations is not null
      or v_draft.body -> 'meta' ? 'clientMsgId' or v_draft.body @? '$.parts[*].blobId';
    if v_draft.gate = 'answer' and v_draft.turn_id is null then
      v_needs_turn := array_append(v_needs_turn, v_draft.conversation_id);
    end if;
  end loop;

  with heads as (
    update yoke.conversations c set
      last_seq = c.last_seq + v_counts[array_position(v_ids, c.id)],
      last_message_at = greatest(clock_timestamp(), c.last_message_at) + v_counts[array_position(v_ids, c.id)] * v_tick
    where c.id = any (v_ids)
    returning c.id, c.last_seq, c.last_message_at, v_counts[array_position(v_ids, c.id)] as added
  )
  select array_agg(h.id), array_agg(h.last_seq - h.added), array_agg(h.last_message_at - h.added * v_tick)
  into v_ids, v_seqs, v_times from heads h;
  if v_needs_turn is not null then
    select array_agg(t.monologue_id), array_agg(t.id) into v_started_in, v_started from yoke_private.turns_start(v_needs_turn) t;
  end if;

  foreach v_draft in array p_drafts loop
    v_at := array_position(v_ids, v_draft.conversation_id);
    v_seqs[v_at] := v_seqs[v_at] + 1;
    v_times[v_at] := v_times[v_at] + v_tick;
    if v_draft.gate = 'answer' and v_draft.turn_id is null then
      v_draft.turn_id := v_started[array_position(v_started_in, v_draft.conversation_id)];
      -- A follow-up waits for the live turn, unless it is the input that started it.
      if v_draft.body #> '{meta,followUp}' = 'true' and (v_draft.turn_id is null or v_has_input[v_at]) then
        v_draft.turn_id := null;
        v_draft.trace['heldBy'] := (select to_jsonb(t.id) from yoke_private.live_turns t where t.monologue_id = v_draft.conversation_id);
      end if;
      v_has_input[v_at] := true;
    end if;
    v_messages := array_append(v_messages, row(
      yoke_private.new_id(), v_draft.tenant_id, v_draft.conversation_id, v_seqs[v_at], v_draft.type, v_draft.author_participant_id,
      v_draft.body, v_draft.branch_id, v_times[v_at], null, v_draft.source_message_id, v_draft.turn_id, v_draft.in_monologue,
      v_draft.gate, v_draft.trace
    )::yoke.messages);
  end loop;

  with stored as (
    insert into yoke.messages select * from unnest(v_messages)
  )
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  select m.id, m.tenant_id, m.conversation_id, 'conversation.message.posted', jsonb_build_object('seq', m.seq), m.created_at
  from unnest(v_messages) m;

  if v_has_links then
    perform yoke_private.store_links(p_drafts, v_messages);
  end if;
  perform yoke_private.outbox_enqueue(v_messages);
  return v_messages;
end $_$;


--
-- Name: await_conversation(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.await_conversation(p_conversation_id uuid) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '200ms'
    AS $$
begin
  perform from yoke.conversations c where c.id = p_conversation_id for no key update;
exception when lock_not_available then
  return;
end $$;


--
-- Name: blob_trash_follow(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.blob_trash_follow() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
  if tg_op = 'INSERT' then
    delete from yoke_private.blob_trash t where t.path = yoke.blob_path(new.tenant_id, new.storage_key);
  else
    insert into yoke_private.blob_trash (path) values (yoke.blob_path(old.tenant_id, old.storage_key)) on conflict do nothing;
    perform yoke_private.wake('trash');
  end if;
  return null;
end $$;


--
-- Name: blobs_release(uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.blobs_release(p_blob_ids uuid[]) RETURNS void
    LANGUAGE sql
    AS $$
  select from yoke.blobs b where b.id = any (p_blob_ids) order by b.id for update;
  delete from yoke.blobs b where b.id = any (p_blob_ids) and not exists (select from yoke_private.blob_uses u where u.blob_id = b.id);
$$;


--
-- Name: bridge_hold(text, text, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.bridge_hold(p_tenant_id text, p_bridge text, p_event jsonb) RETURNS void
    LANGUAGE sql
    AS $$
  insert into yoke_private.early_events (tenant_id, bridge, external_id, thread, event, expires_at) values (
    p_tenant_id, p_bridge, p_event ->> 'id', case when p_event ->> 'kind' = 'message' then p_event ->> 'thread' end, p_event,
    now() + case p_event ->> 'kind' when 'deletion' then interval '2 days' else interval '10 minutes' end
  )
$$;


--
-- Name: bridge_speaker(text, text, uuid, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.bridge_speaker(p_tenant_id text, p_bridge text, p_forum_id uuid, p_event jsonb) RETURNS uuid
    LANGUAGE plpgsql
    AS $$
declare
  v_user text := yoke_private.check_name('event.user', p_event ->> 'user');
  v_named jsonb := jsonb_strip_nulls(jsonb_build_object('name', p_event ->> 'userName'));
  v_actor_id uuid := yoke_private.new_id();
begin
  insert into yoke_private.bridge_users values (p_tenant_id, p_bridge, v_user, v_actor_id) on conflict do nothing;
  if found then
    insert into yoke.actors (id, tenant_id, metadata)
    values (v_actor_id, p_tenant_id, jsonb_build_object('bridge', p_bridge, 'user', v_user) || v_named);
  else
    select u.actor_id into v_actor_id from yoke_private.bridge_users u
    where u.external_id = v_user and u.bridge = p_bridge and u.tenant_id = p_tenant_id;
    update yoke.actors a set metadata = a.metadata || v_named where a.id = v_actor_id and not a.metadata @> v_named;
  end if;
  return (yoke.conversation_add_participant(p_tenant_id, p_forum_id, v_actor_id)).id;
end $$;


--
-- Name: bridge_take_change(text, text, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.bridge_take_change(p_tenant_id text, p_bridge text, p_event jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_kind text := p_event ->> 'kind';
  v_target yoke.messages;
  v_actor_id uuid;
begin
  select * into v_target from yoke.messages m where m.id = (yoke.bridge_lookup(p_tenant_id, p_bridge, null, p_event ->> 'id')).message_id;
  if not found then
    if v_kind = 'deletion' then
      delete from yoke_private.early_events e where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id;
    end if;
    if v_kind = 'deletion' or not exists (
      select from yoke_private.early_events e
      where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id and e.event ->> 'kind' = 'deletion'
    ) then
      perform yoke_private.bridge_hold(p_tenant_id, p_bridge, p_event);
    end if;
    return;
  elsif v_kind = 'deletion' then
    perform yoke_private.erase(p_tenant_id, array[v_target.id]);
    return;
  end if;

  perform yoke_private.lock_conversation(p_tenant_id, v_target.conversation_id);
  -- A message's text has one clock, and each user's reaction of each name has its own.
  insert into yoke_private.bridge_messages as b (tenant_id, bridge, external_id, message_id, changed_at)
  select p_tenant_id, p_bridge,
    case v_kind when 'edit' then p_event ->> 'id' else jsonb_build_array(p_event -> 'id', p_event -> 'user', p_event -> 'name')::text end,
    m.id, (p_event ->> 'at')::numeric
  from yoke.messages m where m.id = v_target.id and m.erased_at is null
  on conflict (external_id, bridge, tenant_id) do update set changed_at = excluded.changed_at where b.changed_at < excluded.changed_at;
  if not found then
    return;
  end if;
  v_actor_id := yoke_private.actor_of(v_target.author_participant_id);
  perform yoke.conversation_post_message(
    p_tenant_id, v_target.conversation_id,
    case v_kind
      when 'edit' then (select p.id from yoke.conversation_add_participant(p_tenant_id, v_target.conversation_id, v_actor_id) p)
      else yoke_private.bridge_speaker(p_tenant_id, p_bridge, v_target.conversation_id, p_event)
    end,
    case v_kind
      when 'edit' then jsonb_build_object('parts', p_event -> 'parts')
      else yoke_private.text_body(format(case when p_event -> 'removed' = 'true' then '(removed %s)' else '%s' end, p_event ->> 'name'))
    end,
    v_kind, jsonb_build_array(jsonb_build_object('relationType', v_kind, 'targetMessageId', v_target.id))
  );
end $$;


--
-- Name: bridge_take_earlier(text, text, uuid, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.bridge_take_earlier(p_tenant_id text, p_bridge text, p_forum_id uuid, p_event jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_known yoke.messages;
begin
  select * into v_known from yoke.messages m where m.id = (yoke.bridge_lookup(p_tenant_id, p_bridge, null, p_event ->> 'id')).message_id;
  if not found then
    perform yoke.bridge_receive(p_tenant_id, p_bridge, p_event);
  elsif v_known.conversation_id <> p_forum_id and v_known.erased_at is null then
    perform yoke.conversation_post_message(
      p_tenant_id, p_forum_id, yoke_private.bridge_speaker(p_tenant_id, p_bridge, p_forum_id, p_event),
      jsonb_build_object('parts', p_event -> 'parts'),
      relations => jsonb_build_array(jsonb_build_object('relationType', 'mirror', 'targetMessageId', v_known.id))
    );
  end if;
end $$;


--
-- Name: bridge_take_message(text, text, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.bridge_take_message(p_tenant_id text, p_bridge text, p_event jsonb) RETURNS jsonb[]
    LANGUAGE plpgsql
    AS $$
declare
  v_thread text := p_event ->> 'thread';
  v_known record := yoke.bridge_lookup(p_tenant_id, p_bridge, v_thread, p_event ->> 'id');
  v_forum_id uuid := v_known.conversation_id;
  v_waiting jsonb[];
begin
  if v_known.message_id is not null or exists (
    select from yoke_private.early_events e
    where e.external_id = p_event ->> 'id' and e.bridge = p_bridge and e.tenant_id = p_tenant_id and e.event ->> 'kind' = 'deletion'
  ) then
    perform yoke_private.blobs_release(array(
      select b.id from yoke.blobs b where b.tenant_id = p_tenant_id
        and b.id = any (array(select yoke_private.to_uuid(part ->> 'blobId') from jsonb_array_elements(p_event -> 'parts') part))
    ));
    return '{}';
  elsif v_forum_id is null and p_event ->> 'agent' is null then
    perform yoke_private.bridge_hold(p_tenant_id, p_bridge, p_event);
    return '{}';
  elsif v_forum_id is null then
    v_forum_id := (yoke.conversation_create(p_tenant_id, jsonb_build_object('bridge', p_bridge, 'thread', v_thread))).id;
    insert into yoke_private.bridge_threads values (p_tenant_id, p_bridge, v_thread, v_forum_id);
    perform yoke_private.bridge_take_earlier(p_tenant_id, p_bridge, v_forum_id, earlier || jsonb_build_object('kind', 'message', 'thread', v_thread))
    from jsonb_array_elements(yoke_private.check_type('event.history', coalesce(p_event -> 'history', '[]'), 'array')) earlier;
    perform yoke.conversation_add_participant(
      p_tenant_id, v_forum_id, (yoke.agent_create(p_tenant_id, p_event ->> 'agent')).id, '{"respond": "always"}'
    );
  end if;

  insert into yoke_private.bridge_messages (tenant_id, bridge, external_id, message_id, changed_at)
  select p_tenant_id, p_bridge, p_event ->> 'id', m.id, (p_event ->> 'at')::numeric
  from yoke.conversation_post_message(
    p_tenant_id, v_forum_id, yoke_private.bridge_speaker(p_tenant_id, p_bridge, v_forum_id, p_event), jsonb_build_object('parts', p_event -> 'parts')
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


--
-- Name: call_decide(text, uuid, text, text, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.call_decide(p_tenant_id text, p_call_id uuid, p_decision text, p_decided_by text, p_reason text) RETURNS SETOF yoke.approvals
    LANGUAGE plpgsql ROWS 1
    AS $$
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(p_tenant_id, p_call_id);
begin
  if v_call.decision is distinct from 'pending' or v_call.due_at <= clock_timestamp() then
    raise exception 'tool call % %', p_call_id, coalesce('is already ' || replace(v_call.decision, 'pending', 'expired'), 'needs no approval')
      using errcode = 'YK409';
  end if;
  if length(p_reason) > 10000 then
    raise exception 'reason is % characters long; the limit is 10000', length(p_reason) using errcode = 'YK413';
  end if;
  update yoke_private.tool_calls c set
    status = 'ready', due_at = null, decision = p_decision, decided_by = yoke_private.check_name('decided_by', p_decided_by),
    decided_at = clock_timestamp(), reason = p_reason
  where c.id = p_call_id;

  if p_decision = 'denied' then
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object(
      'callId', p_call_id, 'isError', true, 'output', 'The call was denied, so it did not run.' || coalesce(' Reason: ' || p_reason, '')
    )));
  elsif v_call.kind = 'external' then
    perform yoke_private.call_offer(v_call);
  else
    perform yoke_private.turn_resume(v_call.turn_id);
  end if;
  return query select * from yoke.approvals a where a.id = p_call_id;
end $$;


--
-- Name: call_emit(yoke_private.tool_calls, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.call_emit(p_call yoke_private.tool_calls, p_type text) RETURNS void
    LANGUAGE sql
    AS $$
  select yoke_private.emit(j.tenant_id, j.forum_id, p_type, jsonb_build_object('callId', p_call.id, 'turnId', p_call.turn_id))
  from yoke_private.joins j where j.id = p_call.join_id
$$;


--
-- Name: call_offer(yoke_private.tool_calls); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.call_offer(p_call yoke_private.tool_calls) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  update yoke_private.tool_calls c set due_at = clock_timestamp() + c.timeout where c.id = p_call.id;
  perform yoke_private.call_emit(p_call, 'agent.tool.requested');
  perform yoke_private.notify('yoke_tools', '');
end $$;


--
-- Name: calls_advance(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.calls_advance(p_turn_id uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_turn yoke_private.live_turns;
  v_unknown jsonb;
begin
  select * into v_turn from yoke_private.live_turns t where t.id = p_turn_id;
  select jsonb_agg(jsonb_build_object(
    'callId', c.id, 'isError', true,
    'output', 'Outcome unknown: the call was interrupted, so it may or may not have taken effect. Check before you repeat it.'
  ) order by c.id) into v_unknown
  from yoke_private.tool_calls c
  where c.turn_id = p_turn_id and c.status = 'running' and c.fence < v_turn.fence and not c.repeatable;
  if v_unknown is not null then
    perform yoke_private.calls_finish(v_unknown);
    v_turn.open_calls := v_turn.open_calls - jsonb_array_length(v_unknown);
  end if;

  if v_turn.open_calls = 0 then
    if v_turn.ends_after_calls then
      perform yoke_private.turns_end(array[p_turn_id], 'done', null);
    end if;
    return;
  end if;
  update yoke_private.tool_calls c set
    status = 'running', fence = v_turn.fence, attempts = c.attempts + 1, started_at = clock_timestamp()
  where c.turn_id = p_turn_id and c.kind <> 'external' and (c.status = 'ready' or (c.status = 'running' and c.fence < v_turn.fence));
  if not found and yoke_private.calls_running(p_turn_id) is null then
    perform yoke_private.turn_release(p_turn_id, 'waiting');
  end if;
end $$;


--
-- Name: calls_expire(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.calls_expire() RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '1s'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_due record;
  v_call yoke_private.tool_calls;
  v_expired integer := 0;
begin
  for v_due in
    select c.id, c.turn_id, monologue.id as monologue_id from yoke_private.tool_calls c, lateral (
      select m.id from yoke.conversations m
      where m.id = (select t.monologue_id from yoke_private.live_turns t where t.id = c.turn_id) for no key update skip locked
    ) monologue
    where c.due_at <= now() limit 200
  loop
    -- An app that holds the call may be about to complete it.
    select * into v_call from yoke_private.tool_calls c where c.id = v_due.id and c.due_at <= now() for no key update skip locked;
    continue when not found;
    update yoke_private.tool_calls c set decision = 'expired', decided_at = now() where c.id = v_call.id and c.decision = 'pending';
    perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object('callId', v_call.id, 'isError', true, 'output', case
      when v_call.status = 'approval' then 'The approval expired before anyone decided, so the call did not run.'
      when v_call.attempts = 0 then 'The call timed out: nothing took it before its deadline.'
      else 'The call timed out: it was taken, but no result came before its deadline.'
    end)));
    v_expired := v_expired + 1;
  end loop;
  return v_expired = 200;
end $$;


--
-- Name: calls_finish(jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.calls_finish(p_results jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_result jsonb;
  v_quotes uuid[];
  v_call yoke_private.tool_calls;
  v_turn yoke_private.live_turns;
  v_drafts yoke_private.draft[];
begin
  for v_result in select jsonb_array_elements(p_results) loop
    v_quotes := null;
    if v_result ? 'quotes' then
      v_quotes := array(
        select m.id from yoke.messages m
        where m.id = any (array(select jsonb_array_elements_text(v_result -> 'quotes')::uuid)) and m.erased_at is null
        for key share skip locked
      );
      if not to_jsonb(v_quotes) @> (v_result -> 'quotes') then
        v_result := v_result || jsonb_build_object('isError', true, 'output', case
          when exists (
            select from yoke.messages m, yoke_private.tool_calls c
            where m.id = any (array(select jsonb_array_elements_text(v_result -> 'quotes')::uuid))
              and c.id = (v_result ->> 'callId')::uuid and m.erased_at < c.started_at
          ) then 'The result quotes a message that had been erased, so it was dropped. The same call again will not help.'
          else 'A message was erased while the call ran. Call the tool again.'
        end);
      end if;
    end if;

    update yoke_private.tool_calls c set
      status = 'done', is_error = (v_result -> 'isError')::boolean, due_at = null, claimed_until = null, finished_at = clock_timestamp(),
      decision = case c.decision when 'pending' then 'cancelled' else c.decision end
    where c.id = (v_result ->> 'callId')::uuid and c.status <> 'done'
    returning c.* into v_call;
    continue when not found;

    update yoke_private.live_turns t set
      crashes = case when t.crashes > 0 then yoke_private.crashes_after_progress(t.id, t.crashes) else 0 end,
      open_calls = t.open_calls - 1, ends_after_calls = t.ends_after_calls or v_result @> '{"endsTurn": true}'
    where t.id = v_call.turn_id returning t.* into v_turn;
    if v_result ? 'inputTokens' then
      perform yoke_private.turn_spend(v_turn, v_result);
    end if;
    if v_turn.status = 'waiting' and v_turn.open_calls = 0 then
      perform yoke_private.turn_resume(v_turn.id);
    end if;
    v_drafts := v_drafts || yoke_private.draft(
      v_turn.tenant_id, v_turn.monologue_id,
      yoke_private.normalise_body(jsonb_build_object('parts', jsonb_build_array(jsonb_build_object(
        'type', 'tool_result', 'toolCallId', v_call.tool_call_id, 'output', v_result -> 'output', 'isError', v_call.is_error
      )))),
      p_in_monologue => true, p_turn_id => v_turn.id,
      p_relations => (select jsonb_agg(jsonb_build_object('relationType', 'mirror', 'targetMessageId', q)) from unnest(v_quotes) q)
    );
  end loop;
  perform yoke_private.append(v_drafts);
end $$;


--
-- Name: calls_open(yoke.messages, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.calls_open(p_step yoke.messages, p_calls jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_join_id uuid := (select t.join_id from yoke_private.live_turns t where t.id = p_step.turn_id);
  v_planned record;
  v_call yoke_private.tool_calls;
  v_errors jsonb[];
begin
  for v_planned in
    select * from jsonb_to_recordset(p_calls) c (
      "toolCallId" text, name text, kind text, approval boolean, idempotent boolean, "timeoutMs" float8, "approvalTimeoutMs" float8, error text
    )
  loop
    v_planned.approval := v_planned.approval and v_planned.error is null;
    insert into yoke_private.tool_calls (
      tenant_id, join_id, turn_id, message_id, tool_call_id, name, kind, repeatable, timeout, status, decision, due_at
    ) values (
      p_step.tenant_id, v_join_id, p_step.turn_id, p_step.id, v_planned."toolCallId", v_planned.name, v_planned.kind,
      v_planned.idempotent or v_planned.kind = 'sql', v_planned."timeoutMs" * interval '1 millisecond',
      case when v_planned.approval then 'approval' else 'ready' end,
      case when v_planned.approval then 'pending' end,
      case when v_planned.approval then clock_timestamp() + v_planned."approvalTimeoutMs" * interval '1 millisecond' end
    ) returning * into v_call;

    if v_planned.error is not null then
      v_errors := v_errors || jsonb_build_object('callId', v_call.id, 'output', v_planned.error, 'isError', true);
    elsif v_planned.approval then
      perform yoke_private.call_emit(v_call, 'agent.approval.requested');
    elsif v_call.kind = 'external' then
      perform yoke_private.call_offer(v_call);
    end if;
  end loop;
  if v_errors is not null then
    perform yoke_private.calls_finish(to_jsonb(v_errors));
  end if;
end $$;


--
-- Name: calls_running(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.calls_running(p_turn_id uuid) RETURNS json
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_calls yoke_private.tool_calls[] := array(
    select c from yoke_private.tool_calls c where c.turn_id = p_turn_id and c.status = 'running' and c.kind <> 'external'
  );
  v_inputs jsonb;
begin
  if exists (select from unnest(v_calls) c where c.kind = 'worker') then
    -- Backwards, so that the first of two parts with one id wins, as in yoke.tool_calls.
    select jsonb_object_agg(p.part ->> 'toolCallId', p.part -> 'input' order by p.position desc) into v_inputs
    from yoke.messages m, jsonb_array_elements(m.body -> 'parts') with ordinality p (part, position)
    where m.id = v_calls[1].message_id and p.part ->> 'type' = 'tool_call';
  end if;
  return (
    select json_agg(json_build_object('id', c.id, 'name', c.name, 'kind', c.kind, 'input', v_inputs -> c.tool_call_id) order by c.id)
    from unnest(v_calls) c
  );
end $$;


--
-- Name: can_see_blob(text, uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.can_see_blob(p_tenant_id text, p_blob_id uuid, p_actor_id uuid) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
  select exists (
    select from yoke.blobs b
    where b.id = p_blob_id and b.tenant_id = p_tenant_id and (
      b.uploader_actor_id = p_actor_id or exists (
        select from yoke_private.blob_uses u
        where u.blob_id = b.id and yoke_private.is_active(u.tenant_id, u.conversation_id, p_actor_id)
      )
    )
  )
$$;


--
-- Name: chain_length(yoke.messages); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.chain_length(p_message yoke.messages) RETURNS integer
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_earlier record;
  v_turns uuid[] := '{}';
begin
  for v_earlier in
    select coalesce(m.turn_id, m.id) as turn_id,
      (select a.is_agent from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id)) as by_agent
    from yoke_private.timeline_last(p_message.conversation_id, p_message.branch_id, p_message.seq + 1, 1000) m
    where m.type in ('message', 'reply')
  loop
    if v_earlier.by_agent is not true then
      return cardinality(v_turns);
    elsif v_earlier.turn_id <> all (v_turns) then
      v_turns := v_turns || v_earlier.turn_id;
    end if;
  end loop;
  -- With nobody else in a full page, the chain is over however few turns filled it.
  return case when p_message.seq > 1000 then 1000 else cardinality(v_turns) end;
end $$;


--
-- Name: check_branch(uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_branch(p_conversation_id uuid, p_branch_id uuid) RETURNS void
    LANGUAGE plpgsql STABLE
    AS $$
begin
  if not exists (select from yoke.branches b where b.id = p_branch_id and b.conversation_id = p_conversation_id) then
    raise exception 'branch % was not found in conversation %', p_branch_id, p_conversation_id using errcode = 'YK404';
  end if;
end $$;


--
-- Name: check_grantee(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_grantee(p_role text) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
begin
  if not exists (select from pg_roles r where r.rolname = p_role) then
    raise exception 'role % does not exist: create it first', quote_nullable(p_role) using errcode = 'YK404';
  end if;
  if p_role = current_user then
    raise exception 'role % owns Yoke, and so has every privilege', p_role using errcode = 'YK400';
  end if;
  return quote_ident(p_role);
end $$;


--
-- Name: check_handler(oid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_handler(p_handler oid) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_function pg_proc;
  v_refusal text;
begin
  select * into v_function from pg_proc p where p.oid = p_handler;
  if not found then
    raise exception 'the tool''s function no longer exists' using errcode = 'YK404';
  end if;
  v_refusal := case
    when oidvectortypes(v_function.proargtypes) <> 'jsonb, jsonb' or v_function.proretset or v_function.prokind <> 'f'
      then 'must take (input jsonb, context jsonb) and return one value'
    when not v_function.prosecdef then 'must be SECURITY DEFINER, so that it has its owner''s privileges and not the worker''s'
    when not has_function_privilege(p_handler, 'execute') or not has_schema_privilege(v_function.pronamespace, 'usage')
      then format('cannot be called by %s: grant that role EXECUTE on it and USAGE on its schema', current_user)
  end;
  if v_refusal is not null then
    raise exception 'function % %', v_function.proname, v_refusal using errcode = 'YK400';
  end if;
  return format('%s.%I', v_function.pronamespace::regnamespace, v_function.proname);
end $$;


--
-- Name: check_member_post(yoke_private.draft, uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_member_post(p_draft yoke_private.draft, p_author_actor_id uuid, p_member uuid) RETURNS void
    LANGUAGE plpgsql STABLE
    AS $_$
declare
  v_refusal text := case
    when not yoke_private.is_active(p_draft.tenant_id, p_draft.conversation_id, p_member) then 'post where it is not an active participant'
    when p_author_actor_id is distinct from p_member then 'post as anyone but itself'
    when p_draft.type = 'system' then 'post type system'
    when p_draft.body -> 'meta' ?| array['sourceConversationId', 'sourceMessageId', 'sourceActorId'] then 'set meta.source*'
    when p_draft.body @? '$.parts[*] ? (@.type == "tool_call" || @.type == "tool_result" || @.type == "reasoning")'
      then 'post tool or reasoning parts'
  end;
begin
  if v_refusal is not null then
    raise exception 'a member cannot %', v_refusal using errcode = 'YK403';
  end if;
end $_$;


--
-- Name: check_name(text, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_name(p_label text, p_value text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE
    AS $$
begin
  if p_value is null or p_value = '' then
    raise exception '% must not be empty', p_label using errcode = 'YK400';
  end if;
  if octet_length(p_value) > 255 then
    raise exception '% is % bytes long; the limit is 255', p_label, octet_length(p_value) using errcode = 'YK413';
  end if;
  return p_value;
end $$;


--
-- Name: check_object(text, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_object(p_label text, p_value jsonb) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE
    AS $_$
declare
  v_bytes integer;
begin
  p_value := yoke_private.check_type(p_label, p_value, 'object');
  if p_value @? 'strict $.**{64} ? (@.type() == "object" || @.type() == "array")' then
    raise exception '% is nested more than 64 deep', p_label using errcode = 'YK413';
  end if;
  v_bytes := octet_length(p_value::text);
  if v_bytes > 1048576 then
    raise exception '% is % bytes long; the limit is 1048576 (1 MiB)', p_label, v_bytes using errcode = 'YK413';
  end if;
  return p_value;
end $_$;


--
-- Name: check_page(integer); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_page(p_max_rows integer) RETURNS integer
    LANGUAGE plpgsql IMMUTABLE
    AS $$
begin
  if p_max_rows is null or p_max_rows < 1 then
    raise exception 'max_rows must be at least 1' using errcode = 'YK400';
  end if;
  if p_max_rows > 1000 then
    raise exception 'max_rows is %; the limit is 1000', p_max_rows using errcode = 'YK413';
  end if;
  return p_max_rows;
end $$;


--
-- Name: check_post(yoke.conversations, uuid, jsonb, text, jsonb, uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_post(p_conversation yoke.conversations, p_author uuid, p_body jsonb, p_type text, p_relations jsonb, p_branch_id uuid, p_member uuid, OUT draft yoke_private.draft, OUT repeated yoke.messages) RETURNS record
    LANGUAGE plpgsql
    AS $_$
declare
  v_actor_id uuid;
  v_left_at timestamptz;
  v_conversation_id uuid;
begin
  draft := yoke_private.draft(
    p_conversation.tenant_id, p_conversation.id, yoke_private.normalise_body(p_body), p_conversation.join_id is not null,
    p_type => yoke_private.check_name('type', coalesce(p_type, 'message')), p_author => p_author, p_branch_id => p_branch_id
  );
  if p_author is not null then
    select p.actor_id, p.left_at, p.conversation_id into v_actor_id, v_left_at, v_conversation_id
    from yoke.participants p where p.id = p_author and p.tenant_id = p_conversation.tenant_id;
    if not found then
      raise exception 'participant % was not found', p_author using errcode = 'YK404';
    elsif v_conversation_id <> p_conversation.id then
      raise exception 'participant % is not a participant of conversation %', p_author, p_conversation.id using errcode = 'YK403';
    end if;
  end if;
  if p_member is not null then
    perform yoke_private.check_member_post(draft, v_actor_id, p_member);
  end if;
  if p_branch_id is not null then
    perform yoke_private.check_branch(p_conversation.id, p_branch_id);
  end if;
  if p_relations <> '[]' then
    draft.relations := yoke_private.check_relations(p_conversation, v_actor_id, p_relations, p_member);
  end if;
  if draft.body -> 'meta' ? 'clientMsgId' then
    repeated := yoke_private.find_repeat(draft, v_actor_id);
    if repeated.id is not null then
      return;
    end if;
  end if;

  if v_left_at is not null then
    raise exception 'participant % has left conversation %', p_author, p_conversation.id using errcode = 'YK403';
  end if;
  if draft.relations is not null or draft.body @? '$.parts[*].blobId' then
    perform yoke_private.check_sources(draft, p_member);
  end if;
  if draft.in_monologue then
    draft := yoke_private.gate_monologue_post(draft, p_conversation.join_id, v_actor_id);
  elsif p_branch_id is not null then
    perform yoke_private.join_branch(p_conversation.id, p_branch_id);
  end if;
end $_$;


--
-- Name: check_reader(text, uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_reader(p_tenant_id text, p_conversation_id uuid, p_viewer_actor_id uuid DEFAULT NULL::uuid) RETURNS yoke.conversations
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_viewer uuid := coalesce(p_viewer_actor_id, yoke_private.member_actor(p_tenant_id));
begin
  if v_viewer is not null then
    perform yoke_private.check_viewer(p_tenant_id, p_conversation_id, v_viewer);
  end if;
  return yoke_private.find_conversation(p_tenant_id, p_conversation_id);
end $$;


--
-- Name: check_relations(yoke.conversations, uuid, jsonb, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_relations(p_conversation yoke.conversations, p_author_actor_id uuid, p_relations jsonb, p_member uuid) RETURNS jsonb
    LANGUAGE plpgsql STABLE
    AS $$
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
    elsif p_member is not null and not yoke_private.is_active(v_target.tenant_id, v_target.conversation_id, p_member) then
      raise exception '%: a member can mirror only what it can see', v_path using errcode = 'YK403';
    elsif v_type = 'edit' and yoke_private.actor_of(v_target.author_participant_id) is distinct from p_author_actor_id then
      raise exception '%: only the author of message % may edit it', v_path, v_target_id using errcode = 'YK403';
    end if;
    v_checked := v_checked || jsonb_build_object('relationType', v_type, 'targetMessageId', v_target_id);
  end loop;
  return (select jsonb_agg(distinct r order by r) from unnest(v_checked) r);
end $$;


--
-- Name: check_self(text, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_self(p_tenant_id text, p_actor_id uuid) RETURNS void
    LANGUAGE plpgsql STABLE
    AS $$
begin
  if p_actor_id is null then
    raise exception 'viewer_actor_id is required' using errcode = 'YK400';
  end if;
  if yoke_private.member_actor(p_tenant_id) <> p_actor_id then
    raise exception 'a member can read only as itself' using errcode = 'YK403';
  end if;
end $$;


--
-- Name: check_sources(yoke_private.draft, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_sources(p_draft yoke_private.draft, p_member uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_id uuid;
  v_position bigint;
begin
  for v_id, v_position in
    select (p.part ->> 'blobId')::uuid, p.position - 1
    from jsonb_array_elements(p_draft.body -> 'parts') with ordinality p (part, position) where p.part ? 'blobId'
  loop
    perform from yoke.blobs b where b.id = v_id and b.tenant_id = p_draft.tenant_id for key share;
    if not found or (p_member is not null and not yoke_private.can_see_blob(p_draft.tenant_id, v_id, p_member)) then
      raise exception 'body.parts[%].blobId: blob % was not found', v_position, v_id using errcode = 'YK404';
    end if;
  end loop;
  for v_id in
    select r ->> 'targetMessageId' from jsonb_array_elements(p_draft.relations) r where r ->> 'relationType' in ('edit', 'mirror')
  loop
    perform from yoke.messages m where m.id = v_id and m.erased_at is null for key share;
    if not found then
      raise exception 'message % has been erased, so it cannot be edited or mirrored', v_id using errcode = 'YK409';
    end if;
  end loop;
end $$;


--
-- Name: check_status(text, text[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_status(p_status text, p_known text[]) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE
    AS $$
begin
  if p_status <> all (p_known) then
    raise exception 'status must be one of %', array_to_string(p_known, ', ') using errcode = 'YK400';
  end if;
  return case when p_status is null then p_known else array[p_status] end;
end $$;


--
-- Name: check_time_zone(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_time_zone(p_time_zone text) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $_$
begin
  if yoke_private.check_name('time_zone', p_time_zone) !~* '^(UTC|GMT|Etc/GMT[+-][0-9]{1,2}|[a-z]+(/[a-z_-]+)+)$' then
    raise invalid_parameter_value;
  end if;
  perform now() at time zone p_time_zone;
  return p_time_zone;
exception when invalid_parameter_value then
  raise exception 'time_zone must be UTC or a name such as Europe/Paris, not "%"', p_time_zone using errcode = 'YK400';
end $_$;


--
-- Name: check_type(text, jsonb, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_type(p_label text, p_value jsonb, p_type text) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE
    AS $$
begin
  if jsonb_typeof(p_value) is distinct from p_type then
    raise exception '% must be % %', p_label, case when p_type in ('object', 'array') then 'an' else 'a' end, p_type
      using errcode = 'YK400';
  end if;
  return p_value;
end $$;


--
-- Name: check_viewer(text, uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.check_viewer(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid) RETURNS void
    LANGUAGE plpgsql STABLE
    AS $$
begin
  perform yoke_private.check_self(p_tenant_id, p_actor_id);
  if not yoke_private.is_active(p_tenant_id, p_conversation_id, p_actor_id) then
    perform yoke_private.find_conversation(p_tenant_id, p_conversation_id);
    if not exists (select from yoke.actors a where a.id = p_actor_id and a.tenant_id = p_tenant_id) then
      raise exception 'actor % was not found', p_actor_id using errcode = 'YK404';
    end if;
    raise exception 'actor % is not an active participant of conversation %', p_actor_id, p_conversation_id using errcode = 'YK403';
  end if;
end $$;


--
-- Name: compaction_request(uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.compaction_request(p_monologue_ids uuid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_started uuid[] := array(select t.id from yoke_private.turns_start(p_monologue_ids) t);
begin
  update yoke_private.live_turns t set compaction_requested = true, only_compacts = t.only_compacts or t.id = any (v_started)
  where t.monologue_id = any (p_monologue_ids);
end $$;


--
-- Name: crashes_after_progress(uuid, integer); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.crashes_after_progress(p_turn_id uuid, p_crashes integer) RETURNS integer
    LANGUAGE plpgsql STABLE
    AS $$
begin
  perform from yoke_private.tool_calls c where c.turn_id = p_turn_id and c.is_error and not c.repeatable;
  return case when found then p_crashes else 0 end;
end $$;


--
-- Name: cron_field(text, text, integer, integer, text[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.cron_field(p_label text, p_text text, p_first integer, p_last integer, p_names text[] DEFAULT NULL::text[]) RETURNS integer[]
    LANGUAGE plpgsql IMMUTABLE
    AS $_$
declare
  v_item text;
  v_parts text[];
  v_from integer;
  v_to integer;
  v_step integer;
  v_refusal text;
  v_values integer[];
begin
  foreach v_item in array string_to_array(p_text, ',') loop
    v_parts := regexp_match(regexp_replace(v_item, '^\*(?=/|$)', p_first || '-' || p_last), '^(\w+)(?:-(\w+))?(?:/([0-9]{1,4}))?$');
    v_from := yoke_private.cron_value(v_parts[1], p_first, p_last, p_names);
    v_to := case
      when v_parts[2] is not null then yoke_private.cron_value(v_parts[2], p_first, p_last, p_names)
      when v_parts[3] is not null then p_last
      else v_from
    end;
    -- Sunday is both 0 and 7, which makes sat-sun a range.
    if p_names[1] = 'sunday' and v_from > 0 and v_to = 0 then
      v_to := 7;
    end if;
    v_step := coalesce(v_parts[3]::integer, 1);
    v_refusal := case
      when v_from is null or v_to is null then format('must be *, a value from %s to %s, or a range, with an optional /step', p_first, p_last)
      when v_from > v_to then 'is a range that runs backwards: write it as two'
      when v_step not between 1 and p_last + 1 then format('must have a step from 1 to %s', p_last + 1)
    end;
    if v_refusal is not null then
      raise exception 'cron: the % "%" %', p_label, v_item, v_refusal using errcode = 'YK400';
    end if;
    v_values := v_values || array(select generate_series(v_from, v_to, v_step));
  end loop;
  return array(select distinct unnest(v_values) order by 1);
end $_$;


--
-- Name: cron_next(text, text, timestamp with time zone); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.cron_next(p_cron text, p_time_zone text, p_after timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_cron record := yoke_private.cron_parse(p_cron);
  v_hourly boolean := cardinality(v_cron.hours) = 24;
  v_after timestamp := p_after at time zone 'UTC';
begin
  return (
    select min(firing.utc) at time zone 'UTC'
    from (
      -- Yesterday's skipped time can fall today. The longest wait is 40 years, for 29 February on a given weekday.
      select day::timestamp from (select (p_after at time zone p_time_zone)::date + generate_series(-1, 41 * 366)) calendar (day)
      where date_part('month', day) = any (v_cron.months)
        and (date_part('day', day) = any (v_cron.days))::integer + (date_part('dow', day) = any (v_cron.weekdays))::integer
          >= case when v_cron.either_day then 1 else 2 end
      limit 3
    ) d,
    lateral (
      select yoke_private.zone_offset(p_time_zone, d.day - interval '1 day'), yoke_private.zone_offset(p_time_zone, d.day + interval '2 days')
      offset 0
    ) zone (earlier, later),
    -- Clocks move by two hours at most, so the firing is in one of the first four hours that may not be over.
    lateral (
      select h from unnest(v_cron.hours) h where d.day + make_interval(hours => h + 1) - least(zone.earlier, zone.later) > v_after limit 4
    ) hours,
    lateral (select d.day + make_interval(hours => h, mins => m) from unnest(v_cron.minutes) m) clock (shows),
    lateral (
      select yoke_private.zone_offset(p_time_zone, clock.shows - zone.earlier) = zone.earlier,
        yoke_private.zone_offset(p_time_zone, clock.shows - zone.later) = zone.later
    ) occurs (earlier, later),
    lateral (
      select clock.shows - zone.earlier where occurs.earlier or not (occurs.later or v_hourly)
      union all
      select clock.shows - zone.later where occurs.later and (v_hourly or not occurs.earlier)
    ) firing (utc)
    where firing.utc > v_after
  );
end $$;


--
-- Name: cron_parse(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.cron_parse(p_cron text, OUT minutes integer[], OUT hours integer[], OUT days integer[], OUT months integer[], OUT weekdays integer[], OUT either_day boolean) RETURNS record
    LANGUAGE plpgsql IMMUTABLE
    AS $$
declare
  v_text text := btrim(regexp_replace(lower(yoke_private.check_name('cron', p_cron) collate "C"), '[\s\u00a0]+', ' ', 'g'));
  v_fields text[] := string_to_array(coalesce(
    '{"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *", "@yearly": "0 0 1 1 *"}'::jsonb ->> v_text,
    v_text
  ), ' ');
begin
  if cardinality(v_fields) <> 5 then
    raise exception 'cron must have 5 fields (minute, hour, day of month, month, day of week), but "%" has %', p_cron, cardinality(v_fields)
      using errcode = 'YK400';
  end if;
  minutes := yoke_private.cron_field('minute', v_fields[1], 0, 59);
  hours := yoke_private.cron_field('hour', v_fields[2], 0, 23);
  days := yoke_private.cron_field('day of month', v_fields[3], 1, 31);
  months := yoke_private.cron_field(
    'month', v_fields[4], 1, 12, '{january,february,march,april,may,june,july,august,september,october,november,december}'
  );
  weekdays := array_replace(
    yoke_private.cron_field('day of week', v_fields[5], 0, 7, '{sunday,monday,tuesday,wednesday,thursday,friday,saturday}'), 7, 0
  );
  -- As in Vixie cron: when both day fields are restricted, a day need match only one of them.
  either_day := not (v_fields[3] ^@ '*' or v_fields[5] ^@ '*');
end $$;


--
-- Name: cron_value(text, integer, integer, text[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.cron_value(p_text text, p_first integer, p_last integer, p_names text[]) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $_$
  select value from (
    select substring(p_text from '^[0-9]{1,4}$')::integer
    union all
    select p_first + position::integer - 1 from unnest(p_names) with ordinality n (name, position) where p_text in (name, left(name, 3))
  ) v (value)
  where value between p_first and p_last
$_$;


--
-- Name: deliveries_claim(uuid, jsonb, uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.deliveries_claim(p_worker_id uuid, p_room jsonb, p_held uuid[], OUT claims jsonb, OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    SET enable_sort TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_bridge record;
  v_row yoke_private.deliveries;
  v_first uuid;
  v_claims jsonb[] := '{}';
begin
  more := false;
  update yoke_private.deliveries d set status = 'pending', in_doubt_at = case when d.in_doubt_at is not null then now() end
  where d.id = any (array(
    select d.id from yoke_private.deliveries d
    where d.status = 'sending' and d.id <> all (p_held)
      and (d.worker_id = p_worker_id or d.worker_id not in (select w.id from yoke_private.workers w))
    for update skip locked
  ));

  for v_bridge in
    select s.id, s.name, (p_room ->> s.name)::integer as room from yoke_private.subscriptions s
    where p_room ? s.name and exists (select from yoke_private.workers w where w.id = p_worker_id)
  loop
    for v_row in
      select * from yoke_private.deliveries d
      where d.subscription_id = v_bridge.id and d.status = 'pending' and d.run_at <= now()
      order by d.run_at limit v_bridge.room for update skip locked
    loop
      select d.id into v_first from yoke_private.deliveries d
      where d.subscription_id = v_bridge.id and d.conversation_id = v_row.conversation_id and d.finished_at is null
      order by d.position limit 1;
      if v_first = v_row.id then
        update yoke_private.deliveries d set status = 'sending', worker_id = p_worker_id, attempts = d.attempts + 1, run_at = now()
        where d.id = v_row.id;
        v_claims := v_claims || jsonb_build_object(
          'bridge', v_bridge.name, 'attempt', v_row.attempts + 1, 'failures', v_row.failures, 'piecesSent', v_row.pieces_sent,
          'ageMs', 1000 * date_part('epoch', now() - v_row.queued_at), 'inDoubtMs', 1000 * date_part('epoch', now() - v_row.in_doubt_at),
          'delivery', yoke_private.delivery_content(v_row)
        );
      else
        -- Taken off the due list, or a dead destination's queue would be walked at every poll. The lock makes
        -- sure that the first has yet to finish, and so will wake the next.
        -- (Asking by finished_at would invite a scan of the lanes.)
        perform from yoke_private.deliveries d where d.id = v_first and d.status in ('pending', 'sending') for share skip locked;
        continue when not found;
        update yoke_private.deliveries d set run_at = null where d.id = v_row.id;
        more := true;
      end if;
    end loop;
  end loop;
  claims := to_jsonb(v_claims);
end $$;


--
-- Name: deliveries_due(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.deliveries_due() RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
begin
  return exists (
    select from yoke_private.subscriptions s, lateral (
      select from yoke_private.deliveries d where d.subscription_id = s.id and d.status = 'pending' and d.run_at <= now() limit 1
    ) due
  ) or exists (
    select from yoke_private.deliveries d
    where d.status = 'sending' and (d.run_at < now() - interval '5 seconds' or d.worker_id not in (select w.id from yoke_private.workers w))
      and d.subscription_id in (select s.id from yoke_private.subscriptions s)
  );
end $$;


--
-- Name: delivery_begin(uuid, integer, boolean); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.delivery_begin(p_id uuid, p_attempt integer, p_was_erased boolean) RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '200ms'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
begin
  update yoke_private.deliveries d set in_doubt_at = now()
  where d.id = p_id and d.attempts = p_attempt and d.status = 'sending'
    and (p_was_erased or (select m.erased_at from yoke.messages m where m.id = d.message_id) is null);
  return found;
end $$;


--
-- Name: delivery_content(yoke_private.deliveries); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.delivery_content(p_delivery yoke_private.deliveries) RETURNS jsonb
    LANGUAGE plpgsql STABLE
    AS $$
begin
  return jsonb_build_object(
    'id', p_delivery.id, 'tenantId', p_delivery.tenant_id, 'conversationId', p_delivery.conversation_id,
    'thread', (select t.external_id from yoke_private.bridge_threads t where t.conversation_id = p_delivery.conversation_id),
    'event', jsonb_build_object(
      'id', (p_delivery.event).id, 'type', (p_delivery.event).type, 'payload', (p_delivery.event).payload,
      'createdAt', to_char((p_delivery.event).created_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
    ),
    'message', (
      select jsonb_build_object(
        'id', m.id, 'seq', m.seq, 'type', m.type, 'branchId', m.branch_id, 'turnId', m.turn_id, 'erased', m.erased_at is not null,
        'parts', (select coalesce(jsonb_agg(part - 'providerData'), '[]') from jsonb_array_elements(m.body -> 'parts') part),
        'author', (
          select jsonb_build_object('id', a.id, 'key', a.key, 'name', a.metadata ->> 'name', 'isAgent', a.is_agent)
          from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id)
        ),
        'relations', array(
          select jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id)
          from yoke.message_relations r where r.message_id = m.id order by r.id
        )
      )
      from yoke.messages m where m.id = p_delivery.message_id
    )
  );
end $$;


--
-- Name: delivery_record(uuid, integer, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.delivery_record(p_id uuid, p_attempt integer, p_progress jsonb) RETURNS void
    LANGUAGE plpgsql
    SET lock_timeout TO '200ms'
    SET enable_sort TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_row yoke_private.deliveries;
begin
  update yoke_private.deliveries d set
    status = p.status,
    pieces_sent = coalesce(p."piecesSent", d.pieces_sent),
    failures = case when p."piecesSent" is null then d.failures + (p.error is not null)::integer else 0 end,
    error = case when p."piecesSent" is null then coalesce(left(p.error, 500), d.error) end,
    in_doubt_at = case when p."inDoubt" then now() when p."inDoubt" is null then d.in_doubt_at end,
    run_at = now() + coalesce(p."delayMs", 0) * interval '1 millisecond',
    finished_at = case when p.status not in ('pending', 'sending') then now() end
  from jsonb_to_record(p_progress) p (status text, "piecesSent" integer, error text, "inDoubt" boolean, "delayMs" float8)
  where d.id = p_id and d.attempts = p_attempt and d.status = 'sending'
  returning d.* into v_row;

  if v_row.message_id is not null and p_progress ? 'externalId' then
    insert into yoke_private.bridge_messages (tenant_id, bridge, external_id, message_id, changed_at)
    select v_row.tenant_id, s.name, p_progress ->> 'externalId', v_row.message_id, 0
    from yoke_private.subscriptions s where s.id = v_row.subscription_id
    on conflict do nothing;
  end if;
  if v_row.finished_at is not null then
    update yoke_private.deliveries d set run_at = coalesce(d.run_at, now()) where d.id = (
      select d.id from yoke_private.deliveries d
      where d.subscription_id = v_row.subscription_id and d.conversation_id = v_row.conversation_id and d.finished_at is null
      order by d.position limit 1
    );
  end if;
end $$;


--
-- Name: draft(text, uuid, jsonb, boolean, text, uuid, uuid, jsonb, uuid, uuid, text, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.draft(p_tenant_id text, p_conversation_id uuid, p_body jsonb, p_in_monologue boolean, p_type text DEFAULT 'message'::text, p_author uuid DEFAULT NULL::uuid, p_branch_id uuid DEFAULT NULL::uuid, p_relations jsonb DEFAULT NULL::jsonb, p_source_id uuid DEFAULT NULL::uuid, p_turn_id uuid DEFAULT NULL::uuid, p_gate text DEFAULT NULL::text, p_trace jsonb DEFAULT NULL::jsonb) RETURNS yoke_private.draft
    LANGUAGE sql IMMUTABLE
    RETURN ROW(p_tenant_id, p_conversation_id, p_body, p_type, p_author, p_branch_id, p_relations, p_source_id, p_turn_id, p_in_monologue, p_gate, p_trace)::yoke_private.draft;


--
-- Name: draft_read(text, uuid, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.draft_read(p_tenant_id text, p_turn_id uuid, p_held jsonb) RETURNS jsonb
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_draft_id uuid := (
    select c.draft_id from yoke_private.draft_chunks c
    where c.turn_id = p_turn_id and c.position = 0 and c.tenant_id = p_tenant_id and exists (
      select from yoke_private.live_turns t
      where t.id = p_turn_id and t.fence = c.fence and t.steps = c.steps and t.worker_id in (select w.id from yoke.workers w)
    )
  );
  v_from integer := case when v_draft_id = (p_held ->> 'id')::uuid then (p_held -> 'chunks')::integer else 0 end;
begin
  -- While a finished step is on its way to the forum, its draft stays up and the next step's waits.
  if v_draft_id is distinct from (p_held ->> 'id')::uuid and exists (
    select from yoke_private.outbox o
    where o.stage = 'egress' and o.turn_id = p_turn_id and o.tenant_id = p_tenant_id and o.message_id is not null
  ) then
    return p_held || '{"text": ""}';
  elsif v_draft_id is null then
    return null;
  end if;
  return (
    select jsonb_build_object('id', v_draft_id, 'chunks', v_from + count(*), 'text', coalesce(string_agg(c.text, '' order by c.position), ''))
    from yoke_private.draft_chunks c where c.turn_id = p_turn_id and c.position >= v_from
  );
end $$;


--
-- Name: drafts_prune(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.drafts_prune() RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  delete from yoke_private.draft_chunks c where c.ctid = any (array(
    select old.ctid from yoke_private.draft_chunks old
    where (old.turn_id, old.fence, old.steps) in (
      select d.turn_id, d.fence, d.steps from (select distinct turn_id, fence, steps from yoke_private.draft_chunks) d
      where (select t.fence = d.fence and t.steps = d.steps from yoke_private.live_turns t where t.id = d.turn_id) is not true
    )
    for update of old skip locked
  ));
  delete from yoke_private.watched_forums w where w.ctid = any (array(
    select old.ctid from yoke_private.watched_forums old where old.until < now() for update skip locked
  ));
end $$;


--
-- Name: drafts_write(jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.drafts_write(p_chunks jsonb) RETURNS uuid[]
    LANGUAGE plpgsql
    SET lock_timeout TO '1s'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_chunks yoke_private.draft_chunks[] := array(
    select c from jsonb_populate_recordset(null::yoke_private.draft_chunks, p_chunks) c
    where (select t.fence = c.fence and t.steps = c.steps from yoke_private.live_turns t where t.id = c.turn_id)
  );
begin
  delete from yoke_private.draft_chunks old where old.turn_id = any (array(select c.turn_id from unnest(v_chunks) c where c.position = 0));
  v_chunks := array(
    select c from unnest(v_chunks) c
    where exists (select from yoke_private.watched_forums w where w.forum_id = c.forum_id and w.until > now() offset 0)
  );
  insert into yoke_private.draft_chunks select * from unnest(v_chunks) c where c.text <> '';
  return array(select c.draft_id from unnest(v_chunks) c);
end $$;


--
-- Name: due_tasks(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.due_tasks() RETURNS text[]
    LANGUAGE plpgsql STABLE
    AS $$
begin
  return array(
    select stage from unnest(array['ingestion', 'egress']) stage where exists (select from yoke_private.outbox_ready(stage))
    union all
    select 'processor' where yoke_private.tenants_waiting('', 1, clock_timestamp()) <> '{}'
    union all
    select 'trash' where exists (select from yoke_private.blob_trash b where b.due_at <= now())
    union all
    select 'timers' where exists (select from yoke_private.due_schedules)
    union all
    select 'deadlines' where exists (select from yoke_private.tool_calls c where c.due_at <= now())
    union all
    select 'delivery' where yoke_private.deliveries_due()
  );
end $$;


--
-- Name: emit(text, uuid, text, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.emit(p_tenant_id text, p_conversation_id uuid, p_type text, p_payload jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  values (yoke_private.new_id(), p_tenant_id, p_conversation_id, p_type, p_payload, clock_timestamp());
end $$;


--
-- Name: erase(text, uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.erase(p_tenant_id text, p_message_ids uuid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_ids uuid[] := yoke_private.erasure_lock(p_tenant_id, p_message_ids);
  v_erased yoke.messages[];
  v_turn_ids uuid[];
  v_blob_ids uuid[];
begin
  with erased as (
    update yoke.messages m set
      body = '{"parts": []}', erased_at = clock_timestamp(), trace = m.trace - 'author',
      gate = case when m.gate = 'answer' and m.turn_id is null then 'erased' else m.gate end
    where m.id = any (v_ids) and m.erased_at is null
    returning m
  )
  select array_agg(e.m), array_agg((e.m).turn_id) into v_erased, v_turn_ids from erased e;

  -- The current monologues too: a summary that is being written from an older one must be refused.
  update yoke.conversations c set erasures = c.erasures + 1 where c.id = any (array(
    select unnest(array[e.id, (select j.monologue_id from yoke_private.joins j where j.id = e.join_id)])
    from yoke.conversations e where e.id = any (array(select m.conversation_id from unnest(v_erased) m))
  ));
  perform yoke_private.emit(m.tenant_id, m.conversation_id, 'conversation.message.erased', jsonb_build_object('messageId', m.id, 'seq', m.seq))
  from unnest(v_erased) m;

  -- A turn cannot go on without its calls, or with nothing left to answer.
  perform yoke_private.turn_stop(t, 'cancelled', null, null) from yoke_private.live_turns t
  where t.id = any (v_turn_ids) and (
    exists (select from yoke_private.tool_calls c where c.turn_id = t.id and c.status <> 'done' and c.message_id = any (v_ids))
    or not yoke_private.turn_has_input(t.id, t.monologue_id)
  );
  -- A follow-up's prompt is the input of the call that scheduled it.
  delete from yoke_private.schedules s where s.id = any (array(select c.id from yoke_private.tool_calls c where c.message_id = any (v_ids)));
  -- The draft of a step that is over repeats that step's text.
  delete from yoke_private.draft_chunks d
  where d.turn_id = any (v_turn_ids) and (select t.steps from yoke_private.live_turns t where t.id = d.turn_id) is distinct from d.steps;
  -- A provider's error can quote the input.
  update yoke_private.live_turns t set error = '(erased)' where t.id = any (v_turn_ids) and t.error is not null;
  update yoke_private.ended_turns t set error = '(erased)' where t.id = any (v_turn_ids) and t.error is not null;

  with unused as (
    delete from yoke_private.blob_uses u where u.message_id = any (v_ids) returning u.blob_id
  )
  select array_agg(u.blob_id) into v_blob_ids from unused u;
  perform yoke_private.blobs_release(v_blob_ids);
end $$;


--
-- Name: erase_mirrors(text, uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.erase_mirrors(p_tenant_id text, p_conversation_ids uuid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_mirror_ids uuid[] := array(
    select r.message_id from yoke.message_relations r
    where r.target_message_id = any (array(select m.id from yoke.messages m where m.conversation_id = any (p_conversation_ids)))
      and r.relation_type = 'mirror'
      and (select m.erased_at is null and m.conversation_id <> all (p_conversation_ids) from yoke.messages m where m.id = r.message_id)
  );
begin
  if v_mirror_ids <> '{}' then
    perform yoke_private.erase(p_tenant_id, v_mirror_ids);
  end if;
end $$;


--
-- Name: erasure_lock(text, uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.erasure_lock(p_tenant_id text, p_message_ids uuid[]) RETURNS uuid[]
    LANGUAGE plpgsql
    AS $$
declare
  v_locked uuid[] := '{}';
  v_reached uuid[];
begin
  loop
    v_reached := yoke_private.erasure_reach(p_message_ids);
    exit when not exists (select unnest(v_reached) except select unnest(v_locked));
    perform yoke_private.lock_forum(p_tenant_id, forum.id) from (
      select distinct coalesce((select j.forum_id from yoke_private.joins j where j.id = c.join_id), c.id) as id
      from yoke.conversations c
      where c.id = any (array(select m.conversation_id from yoke.messages m where m.id = any (v_reached)))
      order by 1
    ) forum;
    perform from yoke.messages m where m.id = any (v_reached) for update;
    v_locked := v_reached;
  end loop;
  return v_reached;
end $$;


--
-- Name: erasure_reach(uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.erasure_reach(p_message_ids uuid[]) RETURNS uuid[]
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_ids uuid[];
begin
  with recursive reached (id) as (
    select unnest(p_message_ids)
    union
    select linked.id from reached r, lateral (
      select m.source_message_id from yoke.messages m where m.id = r.id and m.source_message_id is not null
      union all
      select m.id from yoke.messages m where m.source_message_id = r.id
      union all
      select l.message_id from yoke.message_relations l where l.target_message_id = r.id and l.relation_type in ('edit', 'mirror')
      union all
      -- The firing of a follow-up repeats the input of the call that scheduled it.
      select m.id from yoke_private.tool_calls c
        join yoke_private.follow_ups f on f.call_id = c.id
        join yoke.conversations monologue on monologue.join_id = f.join_id
        join yoke.messages m on m.conversation_id = monologue.id and m.trace ->> 'scheduleId' = f.call_id::text
      where c.message_id = r.id
      union all
      -- Each summary is written from the one before, so one step at a time reaches them all.
      select (
        select s.id from yoke.messages s where s.seq = 1 and s.conversation_id = (
          select later.id from yoke.conversations later where later.join_id = c.join_id and later.generation = c.generation + 1
        )
      )
      from yoke.conversations c where c.id = (select m.conversation_id from yoke.messages m where m.id = r.id and m.in_monologue)
    ) linked (id)
    where linked.id is not null
  )
  select array_agg(r.id) into v_ids from reached r;
  return v_ids;
end $$;


--
-- Name: explain_absence(yoke.messages, yoke_private.joins); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.explain_absence(p_message yoke.messages, p_join yoke_private.joins) RETURNS SETOF yoke_private.finding
    LANGUAGE plpgsql STABLE
    AS $$
begin
  return query select * from yoke_private.explain_outbox('ingestion', p_join.id, p_message.id);
  if found then
    return;
  end if;
  return query
    select p_message.created_at, 'not_copied', case
      when p.left_at < p_message.created_at then 'The agent had left the forum.'
      when p_message.erased_at is not null then 'It was erased before the agent read it.'
      when yoke_private.portable_parts(p_message.body, true) is null then 'It has no text or media, so there was nothing to copy.'
      when p.joined_at > p_message.created_at then 'It is older than the history that the agent was given when it joined.'
      else 'Its copy was given up with set_aside_discard.'
    end, null::uuid, p_message.id
    from yoke.participants p where p.id = p_join.forum_participant_id;
end $$;


--
-- Name: explain_calls(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.explain_calls(p_step_id uuid) RETURNS SETOF yoke_private.finding
    LANGUAGE sql STABLE
    AS $$
  select f.at, f.event, f.detail, c.turn_id, c.message_id
  from (select * from yoke_private.tool_calls c where c.message_id = p_step_id offset 0) c, lateral (
    select coalesce(c.decided_at, c.created_at), 'approval', c.name || case c.decision
      when 'pending' then format(' is waiting for approval, as call %s.', c.id)
      when 'expired' then ' was not approved in time.'
      when 'cancelled' then ' was cancelled before anyone decided.'
      else format(' was %s by %s', c.decision, c.decided_by) || coalesce(': ' || c.reason, '.')
    end
    where c.decision is not null
    union all
    select coalesce(c.finished_at, c.started_at, c.decided_at, c.created_at), 'tool', format('%s (%s) ', c.name, c.kind) || case
      when c.status = 'ready' then case c.kind when 'external' then 'is waiting for tool_claim.' else 'is waiting for a worker.' end
      when c.status = 'running' then format('is running, on attempt %s.', c.attempts)
      when c.is_error then 'gave an error result.'
      else 'succeeded.'
    end
    where c.decision is null or c.decision = 'approved'
  ) f (at, event, detail)
  order by c.id
$$;


--
-- Name: explain_deliveries(yoke.messages); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.explain_deliveries(p_message yoke.messages) RETURNS SETOF yoke_private.finding
    LANGUAGE sql STABLE
    AS $$
  select coalesce(d.finished_at, d.created_at), 'delivery',
    format('%s: %s. Attempts: %s.', d.bridge, d.status, d.attempts) || coalesce(' Error: ' || d.error, ''), p_message.turn_id, p_message.id
  from yoke.deliveries d
  where d.conversation_id = p_message.conversation_id and d.message_id = p_message.id and d.event_type = 'conversation.message.posted'
  order by d.bridge
$$;


--
-- Name: explain_gate(yoke.messages); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.explain_gate(p_input yoke.messages) RETURNS text
    LANGUAGE sql STABLE
    RETURN CASE (p_input).gate WHEN 'answer'::text THEN CASE WHEN (((p_input).trace ->> 'note'::text) = 'timer'::text) THEN 'A timer fired, which calls for an answer.'::text ELSE 'It calls for an answer.'::text END WHEN 'not_mentioned'::text THEN 'It is only context, because it does not mention the agent.'::text WHEN 'chain_limit'::text THEN 'It is only context, because agents have answered each other maxChainTurns times without a person.'::text WHEN 'context'::text THEN 'It is only context, because a message of this type starts no turn.'::text WHEN 'guidance'::text THEN 'It is a supervisor''s guidance, which starts no turn.'::text WHEN 'history'::text THEN 'It is only context, because it was posted before the agent joined.'::text WHEN 'paused'::text THEN 'It is only context, because the agent was paused.'::text WHEN 'left'::text THEN 'The agent left before it could answer.'::text WHEN 'erased'::text THEN 'It was erased before a turn took it.'::text ELSE NULL::text END;


--
-- Name: explain_join(yoke.messages, yoke_private.joins); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.explain_join(p_message yoke.messages, p_join yoke_private.joins) RETURNS SETOF yoke_private.finding
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_copies yoke.messages[];
  v_input yoke.messages;
begin
  -- Each compaction may carry the input on, and the last copy is the one that a turn takes.
  with recursive copies (message) as (
    select p_message
    union all
    select m from copies c join yoke.messages m on m.source_message_id = (c.message).id
    where (select o.join_id from yoke.conversations o where o.id = m.conversation_id) = p_join.id
  )
  select array_agg(c.message) into v_copies from copies c where (c.message).in_monologue;
  v_input := v_copies[cardinality(v_copies)];

  if p_message.author_participant_id = p_join.forum_participant_id or (p_message.in_monologue and p_message.gate is null) then
    v_input := p_message;
    return next (p_message.created_at, 'own', 'It is the agent''s own work.', p_message.turn_id, p_message.id)::yoke_private.finding;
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
        when v_input.trace ->> 'heldBy' = t.id::text then 'It is a follow-up, held until the turn before it ends. That turn is %s.'
        else 'It joins the turn under way at its next step. That turn is %s.'
      end, t.status), t.id, v_input.id
      from yoke_private.live_turns t where t.monologue_id = p_join.monologue_id;
  end if;
end $$;


--
-- Name: explain_outbox(text, uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.explain_outbox(p_stage text, p_join_id uuid, p_message_id uuid) RETURNS SETOF yoke_private.finding
    LANGUAGE sql STABLE
    AS $$
  select o.created_at, case when blocker.id is null then 'queued' else 'set_aside' end,
    case
      when blocker.id = o.id then format('Its %s failed, and is row %s of yoke.set_aside: %s', p_stage, o.id, o.error)
      when blocker.id is not null then format('Its %s waits behind row %s of yoke.set_aside.', p_stage, blocker.id)
      else format('It is waiting for %s.', p_stage) || case when exists (select from yoke_private.workers) then '' else ' No worker is running.' end
    end,
    o.turn_id, p_message_id
  from yoke_private.outbox o
  left join lateral (
    select h.id from yoke_private.outbox h where h.stage = p_stage and h.join_id = p_join_id and h.retry_at is not null order by h.id limit 1
  ) blocker on true
  where o.stage = p_stage and o.join_id = p_join_id and o.message_id = p_message_id
$$;


--
-- Name: explain_text(yoke.messages, yoke_private.joins); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.explain_text(p_message yoke.messages, p_join yoke_private.joins) RETURNS SETOF yoke_private.finding
    LANGUAGE plpgsql STABLE
    AS $_$
declare
  v_reply yoke.messages;
begin
  select * into v_reply from yoke.messages m where m.source_message_id = p_message.id and m.conversation_id = p_join.forum_id;
  if found then
    return next (v_reply.created_at, 'reply', format(
      'The text is in the forum at seq %s%s.', v_reply.seq, case when v_reply.erased_at is not null then ', and has been erased' end
    ), v_reply.turn_id, v_reply.id)::yoke_private.finding;
    return query select * from yoke_private.explain_deliveries(v_reply);
    return;
  end if;
  return query select * from yoke_private.explain_outbox('egress', p_join.id, p_message.id);
  if not found and yoke_private.portable_parts(p_message.body, false) is not null then
    return query select p_message.created_at, 'withheld', 'The text was kept from the forum, because ' || case
      when p_message.trace ->> 'withheld' = 'paused' then 'the agent was paused.'
      when p_message.trace ->> 'withheld' = 'left' then 'the agent left.'
      when p_message.trace ? 'withheld' then 'the turn was cancelled.'
      when p_message.body @? '$.parts[*] ? (@.type == "tool_call")' then 'it came with a tool call, and forward is "final".'
      when p_message.turn_id is null then 'it was guidance, or the agent was not active.'
      else 'its copy was given up with set_aside_discard.'
    end, p_message.turn_id, p_message.id;
  end if;
end $_$;


--
-- Name: explain_turn(uuid, yoke_private.joins); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.explain_turn(p_turn_id uuid, p_join yoke_private.joins) RETURNS SETOF yoke_private.finding
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_turn yoke.turns := yoke_private.find_turn(p_join.tenant_id, p_turn_id);
  v_message yoke.messages;
  v_steps integer := 0;
  v_spoke boolean := false;
begin
  for v_message in
    select m.* from yoke.conversations c join yoke.messages m on m.conversation_id = c.id
    where c.join_id = p_join.id and c.last_message_at >= v_turn.created_at and c.created_at <= coalesce(v_turn.finished_at, 'infinity')
      and m.source_message_id is null and (
        (m.turn_id = p_turn_id and m.gate is null and m.author_participant_id is not null)
        or (m.trace ->> 'note' = 'summary' and m.created_at between v_turn.started_at and coalesce(v_turn.finished_at, 'infinity'))
      )
    order by c.generation, m.seq
  loop
    if v_message.trace ->> 'note' = 'summary' then
      return next (v_message.created_at, 'compaction', 'The history was summarised.', p_turn_id, v_message.id)::yoke_private.finding;
      continue;
    elsif v_message.trace ->> 'note' = 'failure' then
      return next (v_message.created_at, 'notice', 'The failure notice was written.', p_turn_id, v_message.id)::yoke_private.finding;
    else
      v_steps := v_steps + 1;
      return next (v_message.created_at, 'step', format(
        'Step %s used %s input and %s output tokens.',
        v_steps, coalesce(v_message.trace ->> 'inputTokens', '0'), coalesce(v_message.trace ->> 'outputTokens', '0')
      ), p_turn_id, v_message.id)::yoke_private.finding;
    end if;
    v_spoke := v_spoke or v_message.erased_at is not null or yoke_private.portable_parts(v_message.body, false) is not null;
    return query select * from yoke_private.explain_text(v_message, p_join);
    return query select * from yoke_private.explain_calls(v_message.id);
  end loop;

  return next (coalesce(v_turn.finished_at, clock_timestamp()), 'turn_' || v_turn.status, concat_ws(' ',
    case v_turn.status
      when 'queued' then case when v_turn.error is null then 'The turn is waiting for a worker.' else 'The step will be tried again.' end
      when 'running' then 'The turn is running.'
      when 'waiting' then 'The turn is waiting for an approval or an external tool.'
      when 'done' then case when v_spoke then 'The turn is done.' else 'The turn is done, and the model chose to say nothing.' end
      when 'failed' then 'The turn failed.'
      when 'cancelled' then 'The turn was cancelled.'
    end,
    format('Steps: %s. Tokens: %s input, %s output.', v_turn.steps, v_turn.input_tokens, v_turn.output_tokens),
    'Error: ' || v_turn.error
  ), p_turn_id, null)::yoke_private.finding;
end $$;


--
-- Name: fan_out(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.fan_out() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
  if not exists (select from yoke_private.subscriptions) then
    return null;
  end if;
  with wanted as (
    select s.id as subscription_id, s.kind, e.tenant_id, e.conversation_id, e.event
    from (select e.*, row(e.*)::yoke.stream as event, row_number() over () as ordinal from events e) e
    join yoke_private.subscriptions s
      on coalesce(s.only_conversation_id::text, s.only_tenant_id, '') = any (array[e.conversation_id::text, e.tenant_id, ''])
      and (s.types is null or e.type = any (s.types))
      and e.tenant_id = coalesce(s.only_tenant_id, e.tenant_id) and e.conversation_id = coalesce(s.only_conversation_id, e.conversation_id)
    where case
      when s.kind <> 'replies' then
        s.include_monologues or (select c.join_id is null from yoke.conversations c where c.id = e.conversation_id)
      when s.name = (select t.bridge from yoke_private.bridge_threads t where t.conversation_id = e.conversation_id) then (
        select m.branch_id is null and (select a.is_agent from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id))
        from yoke.messages m where m.id = e.id
      )
    end
    order by e.ordinal
  ), unpulled as (
    insert into yoke_private.unpulled_events (subscription_id, tenant_id, conversation_id, event)
    select w.subscription_id, w.tenant_id, w.conversation_id, w.event from wanted w where w.kind = 'pull'
  )
  insert into yoke_private.deliveries (subscription_id, tenant_id, conversation_id, message_id, event)
  select w.subscription_id, w.tenant_id, w.conversation_id,
    case (w.event).type
      when 'conversation.message.posted' then (w.event).id
      when 'conversation.message.erased' then ((w.event).payload ->> 'messageId')::uuid
    end, w.event
  from wanted w where w.kind <> 'pull';
  if found then
    perform yoke_private.wake('delivery');
  end if;
  return null;
end $$;


--
-- Name: find_agent_stint(text, uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.find_agent_stint(p_tenant_id text, p_forum_id uuid, p_actor_id uuid) RETURNS yoke.participants
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_stint yoke.participants;
begin
  perform yoke_private.find_conversation(p_tenant_id, p_forum_id);
  select * into v_stint from yoke.participants p where p.id = (
    select j.forum_participant_id from yoke_private.joins j
    where j.forum_id = p_forum_id and j.actor_id = p_actor_id and j.branch_id is null and j.state <> 'left'
  );
  if not found then
    raise exception 'no agent % is active in forum %', p_actor_id, p_forum_id using errcode = 'YK404';
  end if;
  return v_stint;
end $$;


--
-- Name: find_conversation(text, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.find_conversation(p_tenant_id text, p_conversation_id uuid) RETURNS yoke.conversations
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_conversation yoke.conversations;
begin
  select * into v_conversation from yoke.conversations c where c.id = p_conversation_id and c.tenant_id = p_tenant_id;
  if found then
    return v_conversation;
  end if;
  perform yoke_private.check_name('tenant_id', p_tenant_id);
  if p_conversation_id is null then
    raise exception 'conversation_id is required' using errcode = 'YK400';
  end if;
  raise exception 'conversation % was not found', p_conversation_id using errcode = 'YK404';
end $$;


--
-- Name: find_message(text, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.find_message(p_tenant_id text, p_message_id uuid) RETURNS yoke.messages
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_message yoke.messages;
begin
  select * into v_message from yoke.messages m where m.id = p_message_id and m.tenant_id = p_tenant_id;
  if not found then
    raise exception 'message % was not found', p_message_id using errcode = 'YK404';
  end if;
  return v_message;
end $$;


--
-- Name: find_repeat(yoke_private.draft, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.find_repeat(p_draft yoke_private.draft, p_author_actor_id uuid) RETURNS yoke.messages
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_client_msg_id text := p_draft.body #>> '{meta,clientMsgId}';
  v_first yoke.messages;
  v_relations jsonb;
begin
  select * into v_first from yoke.messages m where m.id = (
    select k.message_id from yoke_private.client_msg_ids k
    where k.conversation_id = p_draft.conversation_id and k.author = coalesce(p_author_actor_id::text, 'system')
      and k.client_msg_id = v_client_msg_id
  );
  if not found or v_first.erased_at is not null then
    return v_first;
  end if;
  select jsonb_agg(r order by r) into v_relations from (
    select jsonb_build_object('relationType', r.relation_type, 'targetMessageId', r.target_message_id)
    from yoke.message_relations r where r.message_id = v_first.id
  ) stored (r);
  if (v_first.body, v_first.type, v_first.branch_id, v_relations)
    is distinct from (p_draft.body, p_draft.type, p_draft.branch_id, p_draft.relations) then
    raise exception 'clientMsgId % was already used for message %, which has other content', quote_literal(v_client_msg_id), v_first.id
      using errcode = 'YK409';
  end if;
  return v_first;
end $$;


--
-- Name: find_subscription(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.find_subscription(p_name text) RETURNS yoke_private.subscriptions
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_subscription yoke_private.subscriptions;
begin
  select * into v_subscription from yoke_private.subscriptions s where s.name = p_name;
  if not found then
    raise exception 'subscription % was not found', quote_nullable(p_name) using errcode = 'YK404';
  end if;
  return v_subscription;
end $$;


--
-- Name: find_turn(text, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.find_turn(p_tenant_id text, p_turn_id uuid) RETURNS yoke.turns
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_turn yoke.turns;
begin
  select * into v_turn from yoke.turns t where t.id = p_turn_id and t.tenant_id = p_tenant_id;
  if not found then
    raise exception 'turn % was not found', p_turn_id using errcode = 'YK404';
  end if;
  return v_turn;
end $$;


--
-- Name: follow_up_add(uuid, text, timestamp with time zone, interval); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.follow_up_add(p_call_id uuid, p_prompt text, p_run_at timestamp with time zone, p_delay interval) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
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
  v_run_at := coalesce(p_run_at, now() + p_delay);
  v_refusal := case
    when not exists (select from yoke_private.tool_calls c where c.id = p_call_id and c.status = 'running') then 'The call has ended.'
    when v_run_at < now() - interval '1 minute'
      then to_char(now() at time zone 'UTC', '"That time has passed: it is now" YYYY-MM-DD"T"HH24:MI:SS"Z."')
    when (select count(*) from yoke_private.schedules s join yoke_private.follow_ups f on f.call_id = s.id where s.join_id = v_join_id) >= 25
      then 'You have 25 follow-ups waiting in this conversation, which is the limit.'
    when (select count(*) from yoke_private.follow_ups f where f.join_id = v_join_id and f.created_at > now() - interval '24 hours') >= 50
      then 'You have scheduled 50 follow-ups in this conversation in 24 hours, which is the limit.'
  end;
  if v_refusal is not null then
    raise exception 'Nothing was scheduled. %', v_refusal using errcode = 'YK409';
  end if;
  perform yoke_private.schedule_add(p_call_id, v_join, p_prompt, v_run_at, null, 'UTC');
  insert into yoke_private.follow_ups (call_id, tenant_id, join_id, run_at) values (p_call_id, v_join.tenant_id, v_join_id, v_run_at);
  return v_run_at;
end $$;


--
-- Name: forum_joins(text, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.forum_joins(p_tenant_id text, p_forum_id uuid) RETURNS uuid[]
    LANGUAGE plpgsql STABLE
    AS $$
begin
  perform yoke_private.find_conversation(p_tenant_id, p_forum_id);
  return array(select j.id from yoke_private.joins j where j.forum_id = p_forum_id);
end $$;


--
-- Name: forums_drop(uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.forums_drop(p_forum_ids uuid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_join_ids uuid[] := array(select j.id from yoke_private.joins j where j.forum_id = any (p_forum_ids));
  v_ids uuid[] := p_forum_ids || array(select c.id from yoke.conversations c where c.join_id = any (v_join_ids));
  v_blob_ids uuid[] := array(
    select distinct u.blob_id from yoke.messages m join yoke_private.blob_uses u on u.message_id = m.id where m.conversation_id = any (v_ids)
  );
begin
  -- `is true` makes it one pass with a hash, where a join would compare every row with every id.
  delete from yoke_private.outbox o where (o.join_id in (select unnest(v_join_ids))) is true;
  delete from yoke_private.live_turns t where t.monologue_id = any (v_ids);
  delete from yoke_private.ended_turns t where t.join_id = any (v_join_ids);
  delete from yoke_private.subscriptions s where s.only_conversation_id = any (v_ids);
  delete from yoke_private.unpulled_events e where e.conversation_id = any (v_ids);
  delete from yoke_private.deliveries d where d.conversation_id = any (v_ids);
  delete from yoke_private.draft_chunks d where d.forum_id = any (p_forum_ids);
  delete from yoke_private.watched_forums w where w.forum_id = any (p_forum_ids);
  delete from yoke.stream s where s.conversation_id = any (v_ids);
  delete from yoke.messages m where m.conversation_id = any (v_ids);
  delete from yoke.conversations c where c.id = any (v_ids);
  perform yoke_private.blobs_release(v_blob_ids);
  perform yoke_private.wake('heartbeat');
end $$;


--
-- Name: forums_watch(uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.forums_watch(p_forum_ids uuid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_lapsing uuid[] := array(
    select distinct id from unnest(p_forum_ids) id
    where not exists (select from yoke_private.watched_forums w where w.forum_id = id and w.until > now() + interval '10 seconds' offset 0)
  );
begin
  if v_lapsing = '{}' then
    return;
  end if;
  delete from yoke_private.watched_forums w where w.ctid = any (array(
    select old.ctid from yoke_private.watched_forums old where old.forum_id = any (v_lapsing) and old.until < now() for update skip locked
  ));
  insert into yoke_private.watched_forums (tenant_id, forum_id, until)
  select c.tenant_id, c.id, clock_timestamp() + interval '20 seconds' from yoke.conversations c
  where c.id = any (v_lapsing) and c.join_id is null
  on conflict do nothing;
end $$;


--
-- Name: forward(yoke_private.outbox[], jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.forward(p_rows yoke_private.outbox[], p_definitions jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $_$
begin
  perform yoke_private.append(array_agg(yoke_private.draft(
    j.tenant_id, j.forum_id, jsonb_build_object('parts', m.parts, 'meta', jsonb_build_object('sourceMessageId', m.id)),
    p_in_monologue => false, p_author => j.forum_participant_id, p_branch_id => j.branch_id,
    p_source_id => m.id, p_turn_id => m.turn_id,
    -- The answer stays in the thread of the last input that its turn took.
    p_relations => (
      select case when input.trace ->> 'sourceType' = 'reply' or input.trace ? 'targetMessageId' then
        jsonb_build_array(jsonb_build_object('relationType', 'reply', 'targetMessageId', input.body #> '{meta,sourceMessageId}'))
      end
      from yoke.messages input
      where m.turn_id is not null and input.conversation_id = m.conversation_id and input.seq < m.seq
        and input.turn_id = m.turn_id and input.gate = 'answer' and input.erased_at is null
        and input.seq <= coalesce((m.trace ->> 'sawSeq')::integer, m.seq)
      order by input.seq desc limit 1
    )
  )))
  from unnest(p_rows) o,
    lateral (select m.*, yoke_private.portable_parts(m.body, false) as parts from yoke.messages m where m.id = o.message_id limit 1) m,
    lateral (select * from yoke_private.joins j where j.id = o.join_id limit 1) j
  where m.parts is not null and not (
    m.body @? '$.parts[*] ? (@.type == "tool_call")'
    and (select yoke_private.agent_setting(i, p_definitions, 'forward') from yoke.actor_instances i where i.actor_id = j.actor_id)
      is not distinct from 'final'
  );

  insert into yoke.stream (id, tenant_id, conversation_id, type, payload, created_at)
  select yoke_private.new_id(), j.tenant_id, j.forum_id, 'agent.turn.' || replace(o.note, 'done', 'completed'),
    jsonb_build_object('turnId', o.turn_id, 'actorId', j.actor_id), clock_timestamp()
  from unnest(p_rows) o, lateral (select * from yoke_private.joins j where j.id = o.join_id limit 1) j
  where o.message_id is null;
end $_$;


--
-- Name: gate(yoke.messages, boolean, yoke.actor_instances, jsonb, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.gate(p_message yoke.messages, p_by_agent boolean, p_agent yoke.actor_instances, p_stint_metadata jsonb, p_definitions jsonb) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $_$
begin
  if p_message.type not in ('message', 'reply') then
    return 'context';
  elsif p_by_agent then
    return case
      when not yoke_private.mentions(p_message.body, p_agent.name) then 'not_mentioned'
      when yoke_private.chain_length(p_message)
        >= coalesce(substring(yoke_private.agent_setting(p_agent, p_definitions, 'maxChainTurns') from '^\d{1,9}$')::integer, 8)
        then 'chain_limit'
      else 'answer'
    end;
  elsif coalesce(p_stint_metadata ->> 'respond', yoke_private.agent_setting(p_agent, p_definitions, 'respond'), '') <> 'mention' then
    return 'answer';
  elsif yoke_private.mentions(p_message.body, p_agent.name) or exists (
    select from yoke.message_relations r
    where r.message_id = p_message.id and r.relation_type = 'reply'
      and yoke_private.actor_of((select t.author_participant_id from yoke.messages t where t.id = r.target_message_id)) = p_agent.actor_id
  ) then
    return 'answer';
  end if;
  return 'not_mentioned';
end $_$;


--
-- Name: gate_monologue_post(yoke_private.draft, uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.gate_monologue_post(p_draft yoke_private.draft, p_join_id uuid, p_author_actor_id uuid) RETURNS yoke_private.draft
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_join yoke_private.joins;
  v_author yoke.actors;
begin
  select * into v_join from yoke_private.joins j where j.id = p_join_id;
  if v_join.monologue_id <> p_draft.conversation_id then
    raise exception 'monologue % has been compacted: post to % instead', p_draft.conversation_id, v_join.monologue_id
      using errcode = 'YK409';
  end if;
  if p_author_actor_id = v_join.actor_id then
    return p_draft;
  end if;
  select * into v_author from yoke.actors a where a.id = p_author_actor_id;
  p_draft.trace := jsonb_strip_nulls(yoke_private.speaker(v_author) || jsonb_build_object('actorId', v_author.id));
  p_draft.gate := case
    when p_draft.body #> '{meta,guardianInject}' = 'true' then 'guidance'
    when p_draft.type <> 'message' or yoke_private.portable_parts(p_draft.body, true) is null then 'context'
    when v_join.state <> 'active' then v_join.state
    else 'answer'
  end;
  return p_draft;
end $$;


--
-- Name: ingest(yoke_private.outbox[], jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.ingest(p_rows yoke_private.outbox[], p_definitions jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  perform yoke_private.append(array_agg(yoke_private.draft(
    j.tenant_id, j.monologue_id,
    jsonb_build_object('parts', source.parts, 'meta', jsonb_strip_nulls(jsonb_build_object(
      'sourceConversationId', j.forum_id, 'sourceMessageId', o.message_id, 'sourceActorId', (a.author).id,
      'followUp', (source.m).body #> '{meta,followUp}'
    ))),
    p_in_monologue => true,
    p_author => case when (a.author).id = j.actor_id then j.monologue_participant_id end,
    p_source_id => o.message_id,
    p_gate => coalesce(o.note, yoke_private.gate(
      source.m, (a.author).is_agent, (select i from yoke.actor_instances i where i.actor_id = j.actor_id),
      (select p.metadata from yoke.participants p where p.id = j.forum_participant_id), p_definitions
    )),
    p_trace => jsonb_strip_nulls(yoke_private.speaker(a.author) || jsonb_build_object(
      'sourceType', nullif((source.m).type, 'message'),
      'targetMessageId', (
        select r.target_message_id from yoke.message_relations r where r.message_id = o.message_id and r.relation_type <> 'mirror' limit 1
      )
    ))
  )))
  from unnest(p_rows) o,
    lateral (select * from yoke_private.joins j where j.id = o.join_id limit 1) j,
    lateral (select m, yoke_private.portable_parts(m.body, true) as parts from yoke.messages m where m.id = o.message_id limit 1) source,
    lateral (
      select (
        select a from yoke.actors a
        where a.id = (select p.actor_id from yoke.participants p where p.id = (source.m).author_participant_id)
      ) as author
      offset 0
    ) a
  where source.parts is not null;
end $$;


--
-- Name: is_active(text, uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.is_active(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
begin
  return exists (
    select from yoke.participants p
    where p.actor_id = p_actor_id and p.conversation_id = p_conversation_id and p.tenant_id = p_tenant_id and p.left_at is null
  );
end $$;


--
-- Name: is_on_offer(yoke_private.tool_calls); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.is_on_offer(p_call yoke_private.tool_calls) RETURNS boolean
    LANGUAGE sql
    RETURN (((p_call).due_at > clock_timestamp()) AND (COALESCE((p_call).claimed_until, '-infinity'::timestamp with time zone) <= clock_timestamp()));


--
-- Name: jobs_add(text[], uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.jobs_add(p_tasks text[], p_worker_id uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_task_ids regclass := pg_get_serial_sequence('yoke_worker._private_tasks', 'id');
begin
  perform set_config('synchronous_commit', 'off', true);
  -- Every add_jobs call uses up one of these int4 values, even though the tasks exist.
  if pg_sequence_last_value(v_task_ids) > 1e9 then
    perform setval(v_task_ids, max(t.id)) from yoke_worker._private_tasks t;
  end if;
  perform yoke_worker.add_jobs(array(
    select row(task, null, null, null, 25, task || ':' || p_worker_id, null, array[task])::yoke_worker.job_spec from unnest(p_tasks) task
  ));
end $$;


--
-- Name: jobs_recover(text, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.jobs_recover(p_job_pool text, p_running_tasks jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  delete from yoke_worker._private_jobs j where j.id = any (array(
    select v.id from yoke_worker._private_jobs v
    where v.locked_at < now() - interval '5 seconds' and (
      (v.locked_by = p_job_pool and not p_running_tasks ? (select t.identifier from yoke_worker._private_tasks t where t.id = v.task_id))
      or v.locked_by <> all (array(select w.job_pool from yoke_private.workers w))
    )
    for update skip locked
  ));
end $$;


--
-- Name: join_branch(uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.join_branch(p_forum_id uuid, p_branch_id uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  perform yoke_private.join_open((select p from yoke.participants p where p.id = j.forum_participant_id), p_branch_id, j.state)
  from yoke_private.joins j
  where coalesce(j.branch_id, j.forum_id) = p_forum_id and j.state <> 'left' and not exists (
    select from yoke_private.joins b
    where coalesce(b.branch_id, b.forum_id) = p_branch_id and b.forum_participant_id = j.forum_participant_id
  );
end $$;


--
-- Name: join_open(yoke.participants, uuid, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.join_open(p_stint yoke.participants, p_branch_id uuid, p_state text) RETURNS yoke_private.joins
    LANGUAGE plpgsql
    AS $$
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
  v_join := yoke_private.monologue_open(v_join);
  insert into yoke_private.joins select (v_join).*;

  insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, note)
  select 'ingestion', v_join.tenant_id, v_join.id, m.id, 'history'
  from yoke_private.timeline_last(v_join.forum_id, p_branch_id, null, 1000) m order by m.seq;
  if found then
    perform yoke_private.wake('ingestion');
  end if;
  return v_join;
end $$;


--
-- Name: join_payload(yoke_private.joins); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.join_payload(p_join yoke_private.joins) RETURNS jsonb
    LANGUAGE sql STABLE
    RETURN jsonb_build_object('actorId', (p_join).actor_id, 'branchId', (p_join).branch_id, 'forumParticipantId', (p_join).forum_participant_id, 'monologueId', (p_join).monologue_id, 'monologueParticipantId', (p_join).monologue_participant_id);


--
-- Name: lineage(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.lineage(p_branch_id uuid) RETURNS TABLE(branch_id uuid, after_seq integer, through_seq integer)
    LANGUAGE sql STABLE ROWS 1
    AS $$
  with recursive stretch (branch_id, through_seq) as (
    select p_branch_id, case
      when p_branch_id is null then 2147483647
      else (select coalesce(max(m.seq), 0) from yoke.messages m where m.branch_id = p_branch_id)
    end
    union all
    select b.parent_branch_id, b.fork_seq
    from stretch s, lateral (select * from yoke.branches b where b.id = s.branch_id limit 1) b
  )
  select s.branch_id, coalesce((select b.fork_seq from yoke.branches b where b.id = s.branch_id), 0), s.through_seq
  from stretch s
$$;


--
-- Name: lock_call(text, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.lock_call(p_tenant_id text, p_call_id uuid) RETURNS yoke_private.tool_calls
    LANGUAGE plpgsql
    AS $$
declare
  v_call yoke_private.tool_calls;
begin
  perform yoke_private.lock_monologue(c.join_id) from yoke_private.tool_calls c where c.id = p_call_id and c.tenant_id = p_tenant_id;
  select * into v_call from yoke_private.tool_calls c where c.id = p_call_id and c.tenant_id = p_tenant_id for no key update;
  if not found then
    raise exception 'tool call % was not found', p_call_id using errcode = 'YK404';
  end if;
  return v_call;
end $$;


--
-- Name: lock_conversation(text, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.lock_conversation(p_tenant_id text, p_conversation_id uuid) RETURNS yoke.conversations
    LANGUAGE plpgsql
    AS $$
declare
  v_conversation yoke.conversations;
begin
  select * into v_conversation from yoke.conversations c
  where c.id = p_conversation_id and c.tenant_id = p_tenant_id for no key update;
  return case when found then v_conversation else yoke_private.find_conversation(p_tenant_id, p_conversation_id) end;
end $$;


--
-- Name: lock_for_change(text, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.lock_for_change(p_tenant_id text, p_conversation_id uuid) RETURNS yoke.conversations
    LANGUAGE plpgsql
    AS $$
begin
  update yoke.conversations c set last_seq = c.last_seq where c.id = p_conversation_id and c.tenant_id = p_tenant_id;
  return yoke_private.find_conversation(p_tenant_id, p_conversation_id);
end $$;


--
-- Name: lock_forum(text, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.lock_forum(p_tenant_id text, p_forum_id uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  perform yoke_private.lock_for_change(p_tenant_id, p_forum_id);
  perform yoke_private.lock_monologue(j.id) from yoke_private.joins j where j.forum_id = p_forum_id order by j.id;
end $$;


--
-- Name: lock_monologue(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.lock_monologue(p_join_id uuid) RETURNS yoke_private.joins
    LANGUAGE plpgsql
    AS $$
declare
  v_join yoke_private.joins;
  v_locked uuid;
begin
  loop
    select * into v_join from yoke_private.joins j where j.id = p_join_id;
    exit when not found or v_join.monologue_id = v_locked;
    select c.id into v_locked from yoke.conversations c where c.id = v_join.monologue_id for no key update;
  end loop;
  return v_join;
end $$;


--
-- Name: lock_set_aside(text, bigint); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.lock_set_aside(p_tenant_id text, p_id bigint) RETURNS yoke_private.outbox
    LANGUAGE plpgsql
    AS $$
declare
  v_row yoke_private.outbox;
begin
  perform yoke_private.lock_forum(s.tenant_id, s.conversation_id) from yoke.set_aside s where s.id = p_id and s.tenant_id = p_tenant_id;
  select * into v_row from yoke_private.outbox o where o.id = p_id and o.tenant_id = p_tenant_id and o.retry_at is not null;
  if not found then
    raise exception 'row % was not found in yoke.set_aside', p_id using errcode = 'YK404';
  end if;
  return v_row;
end $$;


--
-- Name: member_actor(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.member_actor(p_tenant_id text) RETURNS uuid
    LANGUAGE plpgsql STABLE
    AS $$
begin
  if current_setting('yoke.level', true) is distinct from 'member' and has_function_privilege(
    coalesce(nullif(current_setting('role'), 'none'), session_user), 'yoke_private.app_level()'::regprocedure, 'execute'
  ) then
    return null;
  end if;
  if yoke_private.setting_actor() is null then
    raise exception 'a member must set yoke.tenant_id and yoke.actor_id (a uuid) in its transaction' using errcode = 'YK403';
  end if;
  if p_tenant_id is distinct from current_setting('yoke.tenant_id', true) then
    raise exception 'a member can act only in the tenant that yoke.tenant_id names' using errcode = 'YK403';
  end if;
  return yoke_private.setting_actor();
end $$;


--
-- Name: member_conversations(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.member_conversations() RETURNS SETOF uuid
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  select p.conversation_id from yoke.participants p
  where p.actor_id = yoke_private.setting_actor() and p.tenant_id = current_setting('yoke.tenant_id', true) and p.left_at is null
$$;


--
-- Name: member_level(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.member_level() RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN true;


--
-- Name: member_sees_blob(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.member_sees_blob(p_blob_id uuid) RETURNS boolean
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  select yoke_private.can_see_blob(current_setting('yoke.tenant_id', true), p_blob_id, yoke_private.setting_actor())
$$;


--
-- Name: mentions(jsonb, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.mentions(p_body jsonb, p_name text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
  select exists (
    select from jsonb_array_elements(p_body -> 'parts') part
    where part ->> 'type' <> 'reasoning' and coalesce(part ->> 'text', part ->> 'caption')
      ~* ('(?<![A-Za-z0-9_@])@' || regexp_replace(p_name, '[!-/:-@[-`{-~]', '\\\&', 'g') || '(?![A-Za-z0-9_]|[.-][A-Za-z0-9_])')
  )
$$;


--
-- Name: message_copies(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.message_copies(p_message_id uuid) RETURNS uuid[]
    LANGUAGE plpgsql STABLE
    AS $$
begin
  return array(
    with recursive copies (id) as (
      select p_message_id
      union all
      select m.id from copies c join yoke.messages m on m.source_message_id = c.id
    )
    select id from copies
  );
end $$;


--
-- Name: messages_mark(uuid[], jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.messages_mark(p_message_ids uuid[], p_mark jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  with marked as (
    update yoke.messages m set trace = coalesce(m.trace, '{}') || p_mark where m.id = any (p_message_ids) returning m.conversation_id
  )
  update yoke.conversations c set erasures = c.erasures + 1 where c.id = any (array(select conversation_id from marked));
end $$;


--
-- Name: monologue_carry(uuid, yoke_private.joins, text, integer[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.monologue_carry(p_old_id uuid, p_join yoke_private.joins, p_summary text, p_kept integer[]) RETURNS void
    LANGUAGE plpgsql
    AS $_$
declare
  v_kept yoke.messages[] := array(
    select m from yoke.messages m
    where m.conversation_id = p_old_id and m.seq = any (p_kept) and m.body @? '$.parts[*] ? (@.type != "reasoning")' order by m.seq
  );
  v_seqs integer[] := array(select m.seq from unnest(v_kept) m);
begin
  perform yoke_private.append(
    yoke_private.draft(
      p_join.tenant_id, p_join.monologue_id, yoke_private.normalise_body(yoke_private.text_body(p_summary, 'markdown')),
      p_in_monologue => true, p_trace => '{"note": "summary"}'
    ) || array(
      select yoke_private.draft(
        m.tenant_id, p_join.monologue_id,
        jsonb_set(m.body, '{parts}', (
          select jsonb_agg(part - 'providerData') from jsonb_array_elements(m.body -> 'parts') part where part ->> 'type' <> 'reasoning'
        )),
        p_in_monologue => true, p_type => m.type, p_source_id => m.id, p_turn_id => m.turn_id, p_gate => m.gate,
        p_author => (
          select p.id from yoke.participants p
          where p.conversation_id = p_join.monologue_id and p.actor_id = yoke_private.actor_of(m.author_participant_id)
        ),
        p_trace => jsonb_strip_nulls((m.trace - 'inputTokens' - 'outputTokens')
          || jsonb_build_object('sawSeq', 1 + width_bucket((m.trace ->> 'sawSeq')::integer, v_seqs)))
      )
      from unnest(v_kept) m
    )
  );
end $_$;


--
-- Name: monologue_entry(yoke.messages, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.monologue_entry(p_message yoke.messages, p_agent_participant_id uuid) RETURNS json
    LANGUAGE sql STABLE
    RETURN json_build_object('seq', (p_message).seq, 'type', (p_message).type, 'body', (p_message).body, 'turnId', (p_message).turn_id, 'byAgent', (NOT ((p_message).author_participant_id IS DISTINCT FROM p_agent_participant_id)), 'trace', COALESCE((p_message).trace, '{}'::jsonb));


--
-- Name: monologue_open(yoke_private.joins); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.monologue_open(p_join yoke_private.joins) RETURNS yoke_private.joins
    LANGUAGE plpgsql
    AS $$
begin
  insert into yoke.conversations (tenant_id, join_id, generation, metadata) values (
    p_join.tenant_id, p_join.id, coalesce((select c.generation + 1 from yoke.conversations c where c.id = p_join.monologue_id), 0),
    jsonb_build_object('forumId', p_join.forum_id)
  )
  returning id into p_join.monologue_id;
  insert into yoke.participants (tenant_id, conversation_id, actor_id)
  values (p_join.tenant_id, p_join.monologue_id, p_join.actor_id)
  returning id into p_join.monologue_participant_id;
  return p_join;
end $$;


--
-- Name: monologue_page(uuid, uuid, integer, integer, boolean); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.monologue_page(p_monologue_id uuid, p_actor_id uuid, p_after_seq integer, p_last_seq integer, p_summarised boolean) RETURNS json
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_agent_id uuid := (select agent.id from yoke_private.agent_participant(p_monologue_id, p_actor_id) agent);
  v_message yoke.messages;
  v_entry text;
  v_entries text[] := '{}';
  v_bytes integer := 0;
begin
  for v_message in
    select * from yoke.messages m where m.conversation_id = p_monologue_id and m.seq > p_after_seq and m.seq <= p_last_seq order by m.seq
  loop
    if p_summarised then
      continue when v_message.erased_at is not null
        or exists (select from yoke.messages copy where copy.source_message_id = v_message.id and copy.in_monologue);
    end if;
    v_entry := yoke_private.monologue_entry(v_message, v_agent_id);
    v_entries := array_append(v_entries, v_entry);
    v_bytes := v_bytes + octet_length(v_entry);
    exit when v_bytes > 2000000;
  end loop;
  return '[' || array_to_string(v_entries, ',') || ']';
end $$;


--
-- Name: monologue_summarised(uuid, uuid, integer); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.monologue_summarised(p_monologue_id uuid, p_actor_id uuid, p_after_seq integer) RETURNS json
    LANGUAGE sql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
  select yoke_private.monologue_page(c.id, p_actor_id, p_after_seq, c.last_seq, p_summarised => true)
  from yoke.conversations c where c.id = p_monologue_id
$$;


--
-- Name: monologue_swap(yoke_private.live_turns, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.monologue_swap(p_turn yoke_private.live_turns, p_swap jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_old yoke.conversations := yoke_private.find_conversation(p_turn.tenant_id, p_turn.monologue_id);
  v_join yoke_private.joins;
begin
  -- Sent twice, or written from something that has since been erased.
  if (v_old.id, v_old.erasures) <> ((p_swap ->> 'monologueId')::uuid, (p_swap -> 'erasures')::integer) then
    return;
  end if;
  select * into v_join from yoke_private.joins j where j.id = p_turn.join_id;
  if p_swap ? 'summary' then
    v_join := yoke_private.monologue_open(v_join);
  end if;
  update yoke_private.live_turns t set monologue_id = v_join.monologue_id, compaction_requested = false where t.id = p_turn.id;

  if p_swap ? 'summary' then
    update yoke_private.joins j set monologue_id = v_join.monologue_id, monologue_participant_id = v_join.monologue_participant_id
    where j.id = v_join.id;
    insert into yoke.participants (tenant_id, conversation_id, actor_id, metadata)
    select p.tenant_id, v_join.monologue_id, p.actor_id, p.metadata from yoke.participants p
    where p.conversation_id = v_old.id and p.left_at is null and p.actor_id <> v_join.actor_id;

    -- Whatever the summary's writer did not see is kept as well.
    perform yoke_private.monologue_carry(v_old.id, v_join, p_swap ->> 'summary', array(
      select jsonb_array_elements(p_swap -> 'keepSeqs')::integer
      union select generate_series((p_swap -> 'lastSeq')::integer + 1, v_old.last_seq)
      union select m.seq from yoke.messages m where m.conversation_id = v_old.id and m.gate = 'answer' and m.turn_id is null
    ));
    update yoke_private.awaiting_input i set gate = 'carried' where i.monologue_id = v_old.id;

    if v_join.branch_id is null then
      perform yoke_private.stint_point_to(v_join);
    end if;
    perform yoke_private.emit(
      v_join.tenant_id, v_join.forum_id, 'agent.monologue.compacted',
      yoke_private.join_payload(v_join) || jsonb_build_object('previousMonologueId', v_old.id)
    );
    perform yoke_private.turn_spend(p_turn, p_swap);
  end if;
  if p_turn.only_compacts then
    perform yoke_private.turns_end(array[p_turn.id], 'done', null);
  end if;
end $$;


--
-- Name: monologue_unseen(uuid, uuid, integer); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.monologue_unseen(p_monologue_id uuid, p_turn_id uuid, p_last_seq integer) RETURNS integer[]
    LANGUAGE sql STABLE
    AS $$
  select coalesce(array_agg(m.seq order by m.seq), '{}')
  from yoke.messages m left join (
    select (s.trace ->> 'sawSeq')::integer as saw_seq, s.turn_id from yoke.messages s
    where s.conversation_id = p_monologue_id and s.trace ? 'sawSeq' order by s.seq desc limit 1
  ) step on true
  where m.conversation_id = p_monologue_id and m.seq <= p_last_seq and m.erased_at is null
    and (m.seq > coalesce(step.saw_seq, 0) or (m.trace ->> 'heldBy')::uuid = step.turn_id)
    and coalesce(m.turn_id <> p_turn_id, m.gate is distinct from 'answer')
    and not coalesce(m.trace, '{}') ?| '{sawSeq,refused}' and coalesce(m.trace ->> 'note', '') not in ('summary', 'failure')
$$;


--
-- Name: monologues_behind_summary(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.monologues_behind_summary(p_monologue_id uuid) RETURNS SETOF uuid
    LANGUAGE sql STABLE
    AS $$
  with earlier as (
    select c.id, c.generation, exists (
      select from yoke.messages m
      where m.conversation_id = c.id and m.seq = 1 and m.trace ->> 'note' = 'summary' and m.erased_at is not null
    ) as summary_erased
    from yoke.conversations c
    where c.join_id = (select own.join_id from yoke.conversations own where own.id = p_monologue_id) and c.id <> p_monologue_id
  )
  select e.id from earlier e
  where e.generation >= (select max(intact.generation) from earlier intact where not intact.summary_erased)
  order by e.generation
$$;


--
-- Name: monologues_read(jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.monologues_read(p_reads jsonb) RETURNS TABLE(entries json)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
begin
  return query
    select yoke_private.monologue_page(r."monologueId", r."actorId", r."afterSeq", r."lastSeq", p_summarised => false)
    from jsonb_to_recordset(p_reads) r ("monologueId" uuid, "actorId" uuid, "afterSeq" integer, "lastSeq" integer);
end $$;


--
-- Name: name_field(text, jsonb, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.name_field(p_path text, p_object jsonb, p_key text) RETURNS jsonb
    LANGUAGE sql IMMUTABLE
    RETURN to_jsonb(yoke_private.check_name(((p_path || '.'::text) || p_key), (yoke_private.check_type(((p_path || '.'::text) || p_key), (p_object -> p_key), 'string'::text) #>> '{}'::text[])));


--
-- Name: new_secret(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.new_secret(p_prefix text) RETURNS text
    LANGUAGE sql
    RETURN (p_prefix || encode(sha256((uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()))), 'hex'::text));


--
-- Name: normalise_body(jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.normalise_body(p_body jsonb) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE
    AS $$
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
  foreach v_key in array array['sourceConversationId', 'sourceMessageId', 'sourceActorId', 'followUp', 'guardianInject'] loop
    if v_given ? v_key then
      v_meta[v_key] := yoke_private.check_type(
        'body.meta.' || v_key, v_given -> v_key, case when v_key ^@ 'source' then 'string' else 'boolean' end
      );
    end if;
  end loop;
  return jsonb_build_object('parts', v_parts) || case when v_meta is null then '{}' else jsonb_build_object('meta', v_meta) end;
end $$;


--
-- Name: normalise_part(text, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.normalise_part(p_path text, p_part jsonb) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE
    AS $$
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
      raise exception '% must not hold inline bytes: register a blob and pass its blobId', p_path using errcode = 'YK400';
    end if;
    if yoke_private.to_uuid(p_part ->> 'blobId') is null then
      raise exception '%.blobId must be a uuid', p_path using errcode = 'YK400';
    end if;
    v_part := jsonb_build_object('type', v_type, 'blobId', lower(p_part ->> 'blobId'));
    if p_part ? 'caption' then
      v_part['caption'] := yoke_private.check_type(p_path || '.caption', p_part -> 'caption', 'string');
    end if;
  elsif v_type = 'reasoning' then
    v_part := jsonb_build_object('type', v_type, 'text', yoke_private.check_type(p_path || '.text', p_part -> 'text', 'string'));
  elsif v_type in ('tool_call', 'tool_result') then
    v_part := jsonb_build_object('type', v_type, 'toolCallId', yoke_private.name_field(p_path, p_part, 'toolCallId'));
    if v_type = 'tool_call' then
      v_part['name'] := yoke_private.name_field(p_path, p_part, 'name');
      v_part['input'] := yoke_private.required_field(p_path, p_part, 'input');
    else
      v_part['output'] := yoke_private.required_field(p_path, p_part, 'output');
      v_part['isError'] := yoke_private.check_type(p_path || '.isError', coalesce(p_part -> 'isError', 'false'), 'boolean');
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


--
-- Name: notify(text, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.notify(p_channel text, p_payload text) RETURNS void
    LANGUAGE sql
    AS $$
  select case when current_setting('yoke.notify', true) is distinct from 'off' then pg_notify(p_channel, p_payload) end
$$;


--
-- Name: outbox_copy(text, bigint[], jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.outbox_copy(p_stage text, p_ids bigint[], p_definitions jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_rows yoke_private.outbox[];
begin
  with taken as (
    delete from yoke_private.outbox o where o.stage = p_stage and o.id = any (p_ids) returning o
  )
  select array_agg(t.o order by (t.o).id) into v_rows from taken t;
  if p_stage = 'ingestion' then
    perform yoke_private.ingest(v_rows, p_definitions);
  else
    perform yoke_private.forward(v_rows, p_definitions);
  end if;
end $$;


--
-- Name: outbox_copy_singly(text, bigint[], jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.outbox_copy_singly(p_stage text, p_ids bigint[], p_definitions jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_row yoke_private.outbox;
  v_held uuid[] := '{}';
begin
  for v_row in select * from yoke_private.outbox o where o.stage = p_stage and o.id = any (p_ids) order by o.id loop
    continue when v_row.join_id = any (v_held);
    begin
      perform yoke_private.outbox_copy(p_stage, array[v_row.id], p_definitions);
      set constraints all immediate;
    exception when others then
      v_held := v_held || v_row.join_id;
      update yoke_private.outbox o set
        attempts = o.attempts + 1, error = sqlerrm,
        retry_at = clock_timestamp() + least(2 ^ least(o.attempts, 10) * interval '0.5 seconds', interval '5 minutes')
      where o.stage = p_stage and o.id = v_row.id;
    end;
  end loop;
end $$;


--
-- Name: outbox_drain(text, integer, jsonb, boolean, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.outbox_drain(p_stage text, p_max_rows integer, p_definitions jsonb, p_singly boolean, p_await uuid, OUT copied integer, OUT left_over uuid) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '1s'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_locked uuid[];
  v_ids bigint[];
begin
  if p_await is not null then
    perform yoke_private.await_conversation(p_await);
  end if;
  v_locked := array(
    select c.id from yoke_private.outbox_ready(p_stage) o,
      lateral (select c.id from yoke.conversations c where c.id = o.destination_id for no key update skip locked) c
    where p_await is null or o.destination_id = p_await
    limit p_max_rows
  );
  -- Read again under the locks, so that each destination's rows are taken from its first.
  if v_locked <> '{}' then
    v_ids := array(select o.id from yoke_private.outbox_ready(p_stage) o where o.destination_id = any (v_locked) limit p_max_rows);
    if p_singly then
      perform yoke_private.outbox_copy_singly(p_stage, v_ids, p_definitions);
    else
      perform yoke_private.outbox_copy(p_stage, v_ids, p_definitions);
    end if;
  end if;
  copied := coalesce(cardinality(v_ids), 0);
  select o.destination_id into left_over from (select * from yoke_private.outbox_ready(p_stage) limit 20) o order by random() limit 1;
end $$;


--
-- Name: outbox_enqueue(yoke.messages[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.outbox_enqueue(p_messages yoke.messages[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_queued integer;
begin
  with queued as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, message_id, turn_id, note)
    select route.stage, m.tenant_id, route.join_id, m.id, m.turn_id, route.note
    from unnest(p_messages) m, lateral (
      select 'ingestion', j.id, nullif(j.state, 'active') from yoke_private.joins j
      where not m.in_monologue and coalesce(j.branch_id, j.forum_id) = coalesce(m.branch_id, m.conversation_id)
        and j.state <> 'left' and j.forum_participant_id is distinct from m.author_participant_id
      union all
      select 'egress', j.id, null from yoke_private.joins j
      where m.in_monologue and m.source_message_id is null and j.monologue_id = m.conversation_id
        and j.state = 'active' and j.monologue_participant_id = m.author_participant_id
        and m.body #> '{meta,guardianInject}' is distinct from 'true'
      offset 0
    ) route (stage, join_id, note)
    where route.stage = 'ingestion' or yoke_private.portable_parts(m.body, false) is not null
    returning yoke_private.wake(stage)
  )
  select count(*) into v_queued from queued;
end $$;


--
-- Name: outbox_ready(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.outbox_ready(p_stage text) RETURNS TABLE(id bigint, destination_id uuid)
    LANGUAGE sql STABLE
    AS $$
  select o.id, (
    select case p_stage when 'ingestion' then j.monologue_id else j.forum_id end from yoke_private.joins j where j.id = o.join_id
  )
  from yoke_private.outbox o
  where o.stage = p_stage
    and o.join_id <> all (array(select h.join_id from yoke_private.outbox h where h.retry_at > now() and h.stage || '' = p_stage))
  order by o.id
  offset 0
$$;


--
-- Name: outbox_withhold(uuid, uuid, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.outbox_withhold(p_join_id uuid, p_turn_id uuid, p_reason text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_message_ids uuid[];
begin
  with dropped as (
    delete from yoke_private.outbox o
    where o.stage = 'egress' and o.join_id = p_join_id and o.message_id is not null and (p_turn_id is null or o.turn_id = p_turn_id)
    returning o.message_id
  )
  select array_agg(copy) into v_message_ids from dropped d, unnest(yoke_private.message_copies(d.message_id)) copy;
  perform yoke_private.messages_mark(v_message_ids, jsonb_build_object('withheld', p_reason));
end $$;


--
-- Name: page_after(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.page_after(p_id uuid) RETURNS uuid
    LANGUAGE sql IMMUTABLE
    RETURN COALESCE(p_id, '00000000-0000-0000-0000-000000000000'::uuid);


--
-- Name: page_before(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.page_before(p_id uuid) RETURNS uuid
    LANGUAGE sql IMMUTABLE
    RETURN COALESCE(p_id, 'ffffffff-ffff-ffff-ffff-ffffffffffff'::uuid);


--
-- Name: pin_plans(regproc); Type: PROCEDURE; Schema: yoke_private; Owner: -
--

CREATE PROCEDURE yoke_private.pin_plans(IN p_function regproc)
    LANGUAGE plpgsql
    AS $$
begin
  execute format(
    'alter function %s set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
     set enable_hashjoin = off set enable_mergejoin = off set enable_memoize = off set jit = off',
    p_function::oid::regprocedure
  );
end $$;


--
-- Name: portable_parts(jsonb, boolean); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.portable_parts(p_body jsonb, p_with_media boolean) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE
    AS $_$
declare
  v_parts jsonb := jsonb_path_query_array(
    p_body,
    '$.parts[*] ? (
      (@.type == "text" && @.text like_regex "[^\\s\u0085\u00a0\u1680\u2000-\u200d\u2028\u2029\u202f\u205f\u2060\u3000\ufeff]")
      || ($media == true && exists(@.blobId))
    )',
    case when p_with_media then '{"media": true}'::jsonb else '{"media": false}' end
  );
begin
  if v_parts @? '$[*].providerData' then
    select jsonb_agg(part - 'providerData') into v_parts from jsonb_array_elements(v_parts) part;
  end if;
  return nullif(v_parts, '[]');
end $_$;


--
-- Name: required_field(text, jsonb, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.required_field(p_path text, p_object jsonb, p_key text) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE
    AS $$
begin
  if not p_object ? p_key then
    raise exception '%.% is required', p_path, p_key using errcode = 'YK400';
  end if;
  return p_object -> p_key;
end $$;


--
-- Name: schedule_add(uuid, yoke_private.joins, text, timestamp with time zone, text, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.schedule_add(p_id uuid, p_join yoke_private.joins, p_prompt text, p_run_at timestamp with time zone, p_cron text, p_time_zone text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_next timestamptz := coalesce(p_run_at, case when p_cron is not null then yoke_private.cron_next(p_cron, p_time_zone, clock_timestamp()) end);
  v_refusal text := case
    when yoke_private.portable_parts(yoke_private.text_body(p_prompt), false) is null then 'prompt must not be blank'
    when num_nonnulls(p_run_at, p_cron) <> 1 then 'give either run_at or cron'
    when v_next is null then format('cron "%s" would never fire: none of its months has such a day', p_cron)
    when v_next not between '1970-01-01Z' and '9999-12-31Z' then 'run_at must be between the years 1970 and 9999'
  end;
begin
  if v_refusal is not null then
    raise exception '%', v_refusal using errcode = 'YK400';
  elsif octet_length(p_prompt) > 65536 then
    raise exception 'prompt is % bytes long; the limit is 65536', octet_length(p_prompt) using errcode = 'YK413';
  end if;
  insert into yoke_private.schedules (id, tenant_id, join_id, prompt, cron, time_zone, next_run_at, paused)
  values (p_id, p_join.tenant_id, p_join.id, p_prompt, p_cron, p_time_zone, v_next, p_join.state = 'paused');
end $$;


--
-- Name: schedule_advance(yoke_private.schedules); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.schedule_advance(p_schedule yoke_private.schedules) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_next timestamptz := p_schedule.next_run_at;
  v_error text;
begin
  if p_schedule.cron is null then
    delete from yoke_private.schedules s where s.id = p_schedule.id;
    return;
  end if;
  begin
    v_next := yoke_private.cron_next(p_schedule.cron, p_schedule.time_zone, clock_timestamp());
  exception when invalid_parameter_value then
    -- An upgrade can take a zone's name away, and that must not stop the other timers.
    v_error := sqlerrm;
  end;
  update yoke_private.schedules s set next_run_at = v_next, last_run_at = now(), error = v_error where s.id = p_schedule.id;
end $$;


--
-- Name: schedules_fire(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.schedules_fire() RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '1s'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_due record;
  v_schedule yoke_private.schedules;
  v_drafts yoke_private.draft[];
begin
  for v_due in
    select distinct on (d.monologue_id) d.id, d.monologue_id from (
      select d.* from (select * from yoke_private.due_schedules d order by d.next_run_at offset 0) d,
        lateral (select from yoke.conversations c where c.id = d.monologue_id for no key update skip locked) c
      limit 100
    ) d
    order by d.monologue_id, d.next_run_at, d.id
  loop
    -- Checked again, now that the monologue is locked.
    select * into v_schedule from yoke_private.schedules s
    where s.id = (select d.id from yoke_private.due_schedules d where d.id = v_due.id and d.monologue_id = v_due.monologue_id)
    for update skip locked;
    continue when not found;
    perform yoke_private.schedule_advance(v_schedule);
    v_drafts := v_drafts || yoke_private.draft(
      v_schedule.tenant_id, v_due.monologue_id, yoke_private.text_body(v_schedule.prompt) || '{"meta": {"followUp": true}}',
      p_in_monologue => true, p_gate => 'answer', p_trace => jsonb_build_object('note', 'timer', 'scheduleId', v_schedule.id)
    );
  end loop;
  perform yoke_private.append(v_drafts);
  return v_drafts is not null;
end $$;


--
-- Name: search_candidates(text, uuid, tsquery, yoke.conversations, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.search_candidates(p_tenant_id text, p_viewer_id uuid, p_query tsquery, p_conversation yoke.conversations, p_branch_id uuid) RETURNS TABLE(id uuid, conversation_id uuid)
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_ids uuid[];
begin
  if p_conversation.join_id is not null then
    return query select m.id, m.conversation_id from yoke.messages m where m.conversation_id = p_conversation.id;
  elsif p_conversation.id is not null then
    return query select m.id, m.conversation_id
      from yoke_private.search_index(p_tenant_id, array[p_conversation.id], p_query) m, yoke_private.lineage(p_branch_id) l
      where m.branch_id is not distinct from l.branch_id and m.seq <= l.through_seq;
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


--
-- Name: search_forms(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.search_forms(p_word text) RETURNS text[]
    LANGUAGE sql STABLE
    AS $_$
  select array(
    select p_word
    union
    select form
    from unnest(ts_lexize('pg_catalog.english_stem', p_word)) stem,
      unnest(array[p_word, stem, left(stem, -1), stem || right(stem, 1)]) base,
      unnest('{"",s,e,es,ed,ing,y,ying}'::text[]) ending,
      lateral (select base || ending) f (form)
    where p_word ~ '^[a-z]+$' and ts_lexize('pg_catalog.english_stem', form) = array[stem]
  )
$_$;


--
-- Name: search_index(text, uuid[], tsquery); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.search_index(p_tenant_id text, p_conversation_ids uuid[], p_query tsquery) RETURNS TABLE(id uuid, conversation_id uuid, branch_id uuid, seq integer)
    LANGUAGE plpgsql STABLE
    SET enable_bitmapscan TO 'on'
    SET enable_seqscan TO 'off'
    SET enable_indexscan TO 'off'
    SET work_mem TO '32MB'
    AS $$
begin
  if p_conversation_ids is null then
    return query select m.id, m.conversation_id, m.branch_id, m.seq from yoke.messages m
      where not m.in_monologue and yoke_private.search_words(m.body) @@ p_query and array[m.tenant_id] && array[p_tenant_id];
  else
    return query select m.id, m.conversation_id, m.branch_id, m.seq from yoke.messages m
      where not m.in_monologue and yoke_private.search_words(m.body) @@ p_query and array[m.conversation_id] && p_conversation_ids;
  end if;
end $$;


--
-- Name: search_matches(jsonb, yoke_private.search_term[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.search_matches(p_body jsonb, p_terms yoke_private.search_term[]) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    AS $$
declare
  v_text text := regexp_replace(' ' || yoke_private.search_plain(yoke_private.search_text(p_body)) || ' ', '  +', ' ', 'g');
begin
  return exists (
    select from unnest(p_terms) t group by t.alternative
    having bool_and(t.negated <> exists (select from unnest(t.forms) form where strpos(v_text, ' ' || form || ' ') > 0))
  );
end $$;


--
-- Name: search_plain(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.search_plain(p_text text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE
    AS $$
begin
  if octet_length(p_text) > length(p_text) then
    -- Spaces, punctuation, symbols and emoji, by number so that no locale has a say.
    p_text := regexp_replace(
      p_text, '[\u0080-\u00bf\u060c\u061f\u0964\u2000-\u2bff\u3000-\u303f\ufe00-\ufe0f\ufeff-\uff0f\uff1a-\uff20\U0001f000-\U0001faff]+', ' ', 'g'
    );
    -- Chinese and Japanese have no spaces, so each character is a word, and a longer word is found as a phrase.
    p_text := regexp_replace(p_text, '[\u3040-\u30ff\u3400-\u9fff]', ' \& ', 'g');
  end if;
  return regexp_replace(lower(p_text), '[\u0001-\u001f!-/:-@[-`{-\u007f]+', ' ', 'g');
end $$;


--
-- Name: search_terms(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.search_terms(p_query text) RETURNS yoke_private.search_term[]
    LANGUAGE plpgsql STABLE
    AS $_$
declare
  v_token text;
  v_words text;
  v_alternative integer := 1;
  v_terms yoke_private.search_term[];
begin
  if p_query is null or p_query !~ '\S' then
    raise exception 'query must not be blank' using errcode = 'YK400';
  elsif length(p_query) > 500 then
    raise exception 'query is % characters long; the limit is 500', length(p_query) using errcode = 'YK413';
  end if;
  for v_token in
    select (regexp_matches(regexp_replace(p_query, '[\u201c-\u201e]', '"', 'g'), '-?"[^"]*"?|[^\s\u00a0\u3000"]+', 'g'))[1]
  loop
    v_words := btrim(regexp_replace(yoke_private.search_plain(v_token), ' +', ' ', 'g'));
    if v_token ~* '^or$' then
      v_alternative := v_alternative + 1;
    elsif v_words <> '' then
      v_terms := v_terms || (
        v_alternative, v_token ~ '^-[^-]', case when v_token like '%"%' then array[v_words] else yoke_private.search_forms(v_words) end
      )::yoke_private.search_term;
    end if;
  end loop;
  return v_terms;
end $_$;


--
-- Name: search_text(jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.search_text(p_body jsonb) RETURNS text
    LANGUAGE plpgsql IMMUTABLE
    AS $$
begin
  if p_body #> '{parts,1}' is null and p_body #>> '{parts,0,type}' = 'text' then
    return p_body #>> '{parts,0,text}';
  end if;
  return (
    select coalesce(string_agg(case part ->> 'type' when 'text' then part ->> 'text' else part ->> 'caption' end, E'\n'), '')
    from jsonb_array_elements(p_body -> 'parts') part
  );
end $$;


--
-- Name: search_tsquery(yoke_private.search_term[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.search_tsquery(p_terms yoke_private.search_term[]) RETURNS tsquery
    LANGUAGE sql STABLE
    AS $$
  select string_agg(a.terms, ' | ')::tsquery from (
    select string_agg(case when t.negated then '!' else '' end || case
      when t.negated and t.forms[1] like '% %' then '_'
      else (select '(' || string_agg(replace(quote_literal(form), ' ', ''' & '''), ' | ') || ')' from unnest(t.forms) form)
    end, ' & ')
    from unnest(p_terms) t group by t.alternative
  ) a (terms)
$$;


--
-- Name: search_words(jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.search_words(p_body jsonb) RETURNS tsvector
    LANGUAGE plpgsql IMMUTABLE COST 1000
    AS $$
declare
  v_text text := yoke_private.search_plain(yoke_private.search_text(p_body));
begin
  if octet_length(v_text) < 2047 then
    return array_to_tsvector(array_remove(string_to_array(v_text, ' '), ''));
  end if;
  -- A tsvector takes words under 2047 bytes, and 1 MiB of them. That is room for any body, unless lower case has
  -- lengthened it, as it does a few letters: then the longest words are left out.
  return array_to_tsvector(array(
    select sized.word from (
      select d.word, sum(octet_length(d.word)) over (order by octet_length(d.word) rows unbounded preceding) as total
      from (select distinct word collate "C" from string_to_table(v_text, ' ') word where octet_length(word) between 1 and 2046) d
    ) sized
    where sized.total < 1048576
  ));
end $$;


--
-- Name: to_uuid(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.to_uuid(p_text text) RETURNS uuid
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN (p_text ~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$'::text) THEN (p_text)::uuid ELSE NULL::uuid END;


--
-- Name: setting_actor(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.setting_actor() RETURNS uuid
    LANGUAGE sql STABLE
    RETURN yoke_private.to_uuid(current_setting('yoke.actor_id'::text, true));


--
-- Name: speaker(yoke.actors); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.speaker(p_actor yoke.actors) RETURNS jsonb
    LANGUAGE sql STABLE
    RETURN jsonb_build_object('author', "left"(((p_actor).metadata ->> 'name'::text), 100), 'authorKind', CASE WHEN ((p_actor).id IS NULL) THEN 'system'::text WHEN (p_actor).is_agent THEN 'agent'::text ELSE NULL::text END);


--
-- Name: sql_tool_finish(yoke.tool_calls, integer, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.sql_tool_finish(p_call yoke.tool_calls, p_fence integer, p_output jsonb) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_call yoke_private.tool_calls := yoke_private.lock_call(p_call.tenant_id, p_call.id);
begin
  if v_call.status = 'done' or p_fence is distinct from (select t.fence from yoke_private.live_turns t where t.id = v_call.turn_id) then
    raise exception 'tool call % is no longer this worker''s', p_call.id using errcode = 'YK409';
  end if;
  perform yoke_private.calls_finish(jsonb_build_array(jsonb_build_object('callId', p_call.id, 'output', p_output, 'isError', false)));
end $$;


--
-- Name: sql_tool_run(uuid, integer); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.sql_tool_run(p_call_id uuid, p_fence integer) RETURNS void
    LANGUAGE plpgsql
    AS $_$
declare
  v_call yoke.tool_calls;
  v_output jsonb;
begin
  select * into v_call from yoke.tool_calls c where c.id = p_call_id and c.status = 'running';
  if not found then
    return;
  end if;
  execute format('select to_jsonb(%s($1, $2))', yoke_private.check_handler(
    (select to_regprocedure(t.handler || '(jsonb, jsonb)') from yoke_private.tools t where t.name = v_call.name)
  )) into v_output using v_call.input, jsonb_build_object(
    'tenantId', v_call.tenant_id, 'conversationId', v_call.conversation_id, 'actorId', v_call.actor_id,
    'turnId', v_call.turn_id, 'idempotencyKey', v_call.id
  );
  set constraints all immediate;
  perform yoke_private.sql_tool_finish(v_call, p_fence, v_output);
end $_$;


--
-- Name: steps_record(uuid[], jsonb[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.steps_record(p_turn_ids uuid[], p_steps jsonb[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_drafts yoke_private.draft[];
  v_messages yoke.messages[];
  v_final uuid[];
  v_spent jsonb;
begin
  with counted as (
    update yoke_private.live_turns t set
      steps = t.steps + 1, failures = 0, error = null,
      crashes = case when t.crashes > 0 then yoke_private.crashes_after_progress(t.id, t.crashes) else 0 end,
      (open_calls, input_tokens, output_tokens) = (
        select jsonb_array_length(step -> 'calls'),
          t.input_tokens + coalesce((step #> '{trace,inputTokens}')::bigint, 0),
          t.output_tokens + coalesce((step #> '{trace,outputTokens}')::bigint, 0)
        from (select p_steps[array_position(p_turn_ids, t.id)]) s (step)
      )
    where t.id = any (p_turn_ids) and t.steps + 1 = (p_steps[array_position(p_turn_ids, t.id)] -> 'number')::integer
    returning t.id, t.join_id, t.open_calls, p_steps[array_position(p_turn_ids, t.id)] as step
  )
  select
    array_agg(yoke_private.draft(
      j.tenant_id, j.monologue_id, yoke_private.normalise_body(t.step -> 'body'), p_in_monologue => true,
      p_author => j.monologue_participant_id, p_turn_id => t.id, p_trace => t.step -> 'trace'
    )) filter (where t.step ? 'body'),
    array_agg(t.id) filter (where t.open_calls = 0),
    jsonb_agg(jsonb_build_object('tenant_id', j.tenant_id, 'actor_id', j.actor_id, 'tokens', spent.tokens)) filter (where spent.tokens > 0)
  into v_drafts, v_final, v_spent
  from counted t,
    lateral (select * from yoke_private.joins j where j.id = t.join_id limit 1) j,
    lateral (select coalesce((t.step #> '{trace,inputTokens}')::bigint, 0) + coalesce((t.step #> '{trace,outputTokens}')::bigint, 0)) spent (tokens);

  v_messages := yoke_private.append(v_drafts);
  if v_final is not null then
    perform yoke_private.turns_end(v_final, 'done', null);
  end if;
  if coalesce(cardinality(v_final), 0) < cardinality(p_turn_ids) then
    perform yoke_private.calls_open(m, p_steps[array_position(p_turn_ids, m.turn_id)] -> 'calls')
    from unnest(v_messages) m where m.turn_id <> all (coalesce(v_final, '{}'));
  end if;
  if v_spent is not null then
    -- In one order, since every worker that runs an agent updates the same row.
    perform yoke_private.usage_add(s.tenant_id, s.actor_id, sum(s.tokens)::bigint)
    from jsonb_to_recordset(v_spent) s (tenant_id text, actor_id uuid, tokens bigint)
    group by s.actor_id, s.tenant_id order by s.actor_id;
  end if;
end $$;


--
-- Name: stint_point_to(yoke_private.joins); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.stint_point_to(p_join yoke_private.joins) RETURNS yoke.participants
    LANGUAGE sql
    AS $$
  update yoke.participants p set metadata['monologueId'] = to_jsonb(p_join.monologue_id)
  where p.id = p_join.forum_participant_id returning p.*
$$;


--
-- Name: stint_set_state(yoke.participants, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.stint_set_state(p_stint yoke.participants, p_state text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_join yoke_private.joins;
begin
  perform yoke_private.lock_forum(p_stint.tenant_id, p_stint.conversation_id);
  for v_join in
    update yoke_private.joins j set state = p_state
    where j.forum_id = p_stint.conversation_id and j.forum_participant_id = p_stint.id and j.state not in (p_state, 'left')
    returning j.*
  loop
    delete from yoke_private.schedules s where s.join_id = v_join.id and p_state = 'left';
    update yoke_private.schedules s set paused = (p_state = 'paused') where s.join_id = v_join.id;
    continue when p_state = 'active';
    update yoke_private.awaiting_input i set gate = p_state where i.monologue_id = v_join.monologue_id;
    update yoke_private.outbox o set note = p_state where o.stage = 'ingestion' and o.join_id = v_join.id and o.note is null;
    perform yoke_private.outbox_withhold(v_join.id, null, p_state);
    perform yoke_private.turn_stop(t, 'cancelled', null, null) from yoke_private.live_turns t where t.monologue_id = v_join.monologue_id;
  end loop;
end $$;


--
-- Name: store_links(yoke_private.draft[], yoke.messages[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.store_links(p_drafts yoke_private.draft[], p_messages yoke.messages[]) RETURNS void
    LANGUAGE plpgsql
    AS $_$
begin
  with relations as (
    insert into yoke.message_relations (tenant_id, message_id, relation_type, target_message_id)
    select d.tenant_id, p_messages[d.ordinality].id, r ->> 'relationType', (r ->> 'targetMessageId')::uuid
    from unnest(p_drafts) with ordinality d, jsonb_array_elements(d.relations) r
  ), blobs as (
    insert into yoke_private.blob_uses (tenant_id, blob_id, message_id, conversation_id)
    select distinct m.tenant_id, (b #>> '{}')::uuid, m.id, m.conversation_id
    from unnest(p_messages) m, jsonb_path_query(m.body, '$.parts[*].blobId') b
  )
  insert into yoke_private.client_msg_ids (tenant_id, conversation_id, author, client_msg_id, message_id)
  select m.tenant_id, m.conversation_id, coalesce(yoke_private.actor_of(m.author_participant_id)::text, 'system'),
    m.body #>> '{meta,clientMsgId}', m.id
  from unnest(p_messages) m
  where m.body -> 'meta' ? 'clientMsgId' and m.source_message_id is null;
end $_$;


--
-- Name: stream_prune(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.stream_prune() RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_before timestamptz := now() - (select s.stream_retention from yoke_private.settings s);
  v_deleted integer;
begin
  delete from yoke.stream s where s.id = any (array(
    select s.id from yoke.stream s
    where s.id = any (array(select oldest.id from yoke.stream oldest order by oldest.id limit 2000)) and s.created_at < v_before
    for update skip locked
  ));
  get diagnostics v_deleted = row_count;
  return v_deleted = 2000;
end $$;


--
-- Name: subscribe(text, text, text[], text, uuid, boolean); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.subscribe(p_name text, p_kind text, p_types text[], p_tenant_id text, p_conversation_id uuid, p_include_monologues boolean) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_known constant text[] := array[
    'conversation.message.posted', 'conversation.message.erased', 'conversation.copy.discarded', 'agent.forum.joined',
    'agent.monologue.compacted', 'agent.turn.completed', 'agent.turn.failed', 'agent.turn.cancelled', 'agent.tool.requested',
    'agent.approval.requested'
  ];
begin
  if p_types = '{}' or not p_types <@ v_known then
    raise exception 'types is %; it must be null or list some of %', p_types, array_to_string(v_known, ', ') using errcode = 'YK400';
  end if;
  if p_conversation_id is not null then
    -- Naming a monologue is asking for it.
    p_include_monologues := (yoke_private.find_conversation(
      yoke_private.check_name('tenant_id', p_tenant_id), p_conversation_id
    )).join_id is not null;
  end if;
  insert into yoke_private.subscriptions as s (name, kind, types, only_tenant_id, only_conversation_id, include_monologues)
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
    raise exception 'a bridge and a pulled subscription cannot share the name %', quote_literal(p_name) using errcode = 'YK409';
  end if;
end $$;


--
-- Name: subscriptions_prune(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.subscriptions_prune() RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_before timestamptz := now() - (select s.stream_retention from yoke_private.settings s);
  v_deleted integer;
begin
  with recursive queued (id) as (
    select '00000000-0000-0000-0000-000000000000'::uuid
    union all
    select least(
      (select e.subscription_id from yoke_private.unpulled_events e where e.subscription_id > q.id order by 1 limit 1),
      (select d.subscription_id from yoke_private.deliveries d where d.subscription_id > q.id and d.finished_at is null order by 1 limit 1)
    ) from queued q where q.id is not null
  ), ended as (
    select q.id from queued q except select s.id from yoke_private.subscriptions s
  ), unpulled as (
    delete from yoke_private.unpulled_events e where e.ctid = any (array(
      select e.ctid from yoke_private.unpulled_events e where e.subscription_id = any (array(table ended)) limit 2000 for update skip locked
    )) returning 1
  ), unsent as (
    delete from yoke_private.deliveries d where d.id = any (array(
      select d.id from yoke_private.deliveries d
      where d.subscription_id = any (array(table ended)) and d.finished_at is null limit 2000 for update skip locked
    )) returning 1
  ), finished as (
    delete from yoke_private.deliveries d where d.id = any (array(
      select old.id
      from (values ('sent', v_before), ('skipped', v_before), ('failed', v_before - interval '30 days')) kept (status, since), lateral (
        select d.id from yoke_private.deliveries d where d.status = kept.status and d.finished_at < kept.since limit 2000 for update skip locked
      ) old
    )) returning 1
  ), early as (
    delete from yoke_private.early_events e where e.ctid = any (array(
      select e.ctid from yoke_private.early_events e where e.expires_at < now() limit 2000 for update skip locked
    )) returning 1
  )
  select count(*) into v_deleted from (table unpulled union all table unsent union all table finished union all table early) deleted;
  return v_deleted >= 2000;
end $$;


--
-- Name: tenants_waiting(text, integer, timestamp with time zone); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.tenants_waiting(p_after text, p_max integer, p_now timestamp with time zone) RETURNS text[]
    LANGUAGE plpgsql STABLE
    AS $$
declare
  v_tenants text[] := '{}';
  v_next text := p_after;
  v_wrapped boolean := p_after = '';
begin
  while cardinality(v_tenants) < p_max loop
    select t.tenant_id into v_next from yoke_private.live_turns t
    where t.status = 'queued' and t.tenant_id > v_next and t.run_at <= p_now order by t.tenant_id, t.run_at limit 1;
    if found then
      exit when v_next = v_tenants[1];
      v_tenants := v_tenants || v_next;
    else
      exit when v_wrapped;
      v_wrapped := true;
      v_next := '';
    end if;
  end loop;
  return v_tenants;
end $$;


--
-- Name: text_body(text, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.text_body(p_text text, p_format text DEFAULT 'plain'::text) RETURNS jsonb
    LANGUAGE sql STABLE
    RETURN jsonb_build_object('parts', jsonb_build_array(jsonb_build_object('type', 'text', 'text', p_text, 'format', p_format)));


--
-- Name: timeline_first(uuid, uuid, bigint, bigint, integer); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.timeline_first(p_conversation_id uuid, p_branch_id uuid, p_after_seq bigint, p_before_seq bigint, p_max_rows integer) RETURNS SETOF yoke.messages
    LANGUAGE sql STABLE
    AS $$
  select m.* from yoke_private.lineage(p_branch_id) l, lateral (
    select * from yoke.messages m
    where m.conversation_id = p_conversation_id and m.branch_id is not distinct from l.branch_id
      and m.seq > greatest(l.after_seq, p_after_seq) and m.seq <= least(l.through_seq, p_before_seq - 1)
    order by m.seq limit p_max_rows
  ) m
  order by m.seq limit p_max_rows
$$;


--
-- Name: timeline_last(uuid, uuid, bigint, integer); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.timeline_last(p_conversation_id uuid, p_branch_id uuid, p_before_seq bigint, p_max_rows integer) RETURNS SETOF yoke.messages
    LANGUAGE sql STABLE
    AS $$
  select m.* from yoke_private.lineage(p_branch_id) l, lateral (
    select * from yoke.messages m
    where m.conversation_id = p_conversation_id and m.branch_id is not distinct from l.branch_id
      and m.seq > l.after_seq and m.seq <= least(l.through_seq, p_before_seq - 1)
    order by m.seq desc limit p_max_rows
  ) m
  order by m.seq desc limit p_max_rows
$$;


--
-- Name: turn_counts(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turn_counts() RETURNS TABLE(status text, turns bigint)
    LANGUAGE plpgsql STABLE
    SET jit TO 'off'
    AS $$
declare
  v_share float8 := least(1, 1000.0 * current_setting('block_size')::integer / greatest(pg_relation_size('yoke_private.ended_turns'), 1));
begin
  return query
    select t.status, count(*) from yoke_private.live_turns t where not t.only_compacts group by t.status
    union all
    select 'failed', count(*) from yoke_private.ended_turns t where t.status = 'failed'
    union all
    select t.status, (count(*) / v_share)::bigint from yoke_private.ended_turns t tablesample system (100 * v_share) repeatable (0)
    where t.status <> 'failed' group by t.status;
end $$;


--
-- Name: turn_has_input(uuid, uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turn_has_input(p_turn_id uuid, p_monologue_id uuid) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
  select exists (
    select from yoke.messages m
    where m.conversation_id = p_monologue_id and m.turn_id = p_turn_id and m.gate = 'answer' and m.erased_at is null
  )
$$;


--
-- Name: turn_release(uuid, text, interval, text, boolean); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turn_release(p_turn_id uuid, p_status text, p_delay interval DEFAULT '00:00:00'::interval, p_error text DEFAULT NULL::text, p_crashed boolean DEFAULT false) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  update yoke_private.live_turns t set
    status = p_status, fence = t.fence + 1, worker_id = null, claimed_at = null,
    -- A turn that only changes hands keeps its place in the queue.
    run_at = case when p_delay > '0' then clock_timestamp() + p_delay else t.run_at end,
    error = coalesce(left(p_error, 2000), t.error),
    failures = t.failures + (p_error is not null and not p_crashed)::integer,
    crashes = t.crashes + p_crashed::integer
  where t.id = p_turn_id;
  if p_status = 'queued' and p_delay = '0' then
    perform yoke_private.wake('processor');
  end if;
end $$;


--
-- Name: turn_resume(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turn_resume(p_turn_id uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  update yoke_private.live_turns t set status = 'queued', run_at = clock_timestamp() where t.id = p_turn_id and t.status = 'waiting';
  if found then
    perform yoke_private.wake('processor');
  end if;
end $$;


--
-- Name: turn_spend(yoke_private.live_turns, jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turn_spend(p_turn yoke_private.live_turns, p_usage jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_input bigint := p_usage ->> 'inputTokens';
  v_output bigint := p_usage ->> 'outputTokens';
begin
  update yoke_private.live_turns t set input_tokens = t.input_tokens + v_input, output_tokens = t.output_tokens + v_output
  where t.id = p_turn.id;
  perform yoke_private.usage_add(j.tenant_id, j.actor_id, v_input + v_output) from yoke_private.joins j where j.id = p_turn.join_id;
end $$;


--
-- Name: turn_stop(yoke_private.live_turns, text, text, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turn_stop(p_turn yoke_private.live_turns, p_status text, p_error text, p_notice text) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  perform yoke_private.calls_finish(jsonb_agg(jsonb_build_object(
    'callId', c.id, 'isError', true,
    'output', case when c.status = 'running' and c.kind <> 'sql'
      then 'The call was cancelled while it ran, so it may have taken effect.'
      else 'The call was cancelled before it took effect.'
    end
  ) order by c.id))
  from yoke_private.tool_calls c where c.turn_id = p_turn.id and c.status <> 'done';

  if p_notice is not null and not p_turn.only_compacts then
    perform yoke_private.append(array[yoke_private.draft(
      j.tenant_id, j.monologue_id, yoke_private.normalise_body(yoke_private.text_body(p_notice)), p_in_monologue => true,
      p_author => j.monologue_participant_id, p_turn_id => p_turn.id, p_trace => '{"note": "failure"}'
    )])
    from yoke_private.joins j where j.id = p_turn.join_id;
  end if;
  perform yoke_private.turns_end(array[p_turn.id], p_status, left(p_error, 2000));
  if p_status = 'cancelled' then
    perform yoke_private.wake('heartbeat');
  end if;
end $$;


--
-- Name: turns_advance(uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turns_advance(p_turn_ids uuid[]) RETURNS json
    LANGUAGE plpgsql
    AS $$
declare
  v_with_calls uuid[];
  v_ids uuid[];
  v_monologue_ids uuid[];
begin
  v_with_calls := array(select t.id from yoke_private.live_turns t where t.id = any (p_turn_ids) and (t.open_calls > 0 or t.ends_after_calls));
  if v_with_calls <> '{}' then
    perform yoke_private.calls_advance(id) from unnest(v_with_calls) id;
  end if;

  select array_agg(t.id), array_agg(t.monologue_id) into v_ids, v_monologue_ids
  from yoke_private.live_turns t where t.id = any (p_turn_ids) and t.open_calls = 0 and not t.only_compacts;
  if v_ids is not null then
    perform yoke_private.turns_take_input(v_ids, v_monologue_ids);
  end if;

  return (
    select coalesce(json_agg(state), '[]') from (
      select t.id as "turnId", t.fence, t.tenant_id as "tenantId", j.forum_id as "forumId", j.branch_id as "branchId",
        j.actor_id as "actorId", t.monologue_id as "monologueId", c.last_seq as "lastSeq", c.erasures,
        t.steps, t.steps_before_retry as "stepsBeforeRetry", t.failures, t.crashes,
        t.compaction_requested as "compactionRequested", t.only_compacts as "onlyCompacts",
        (select i.version from yoke.actor_instances i where i.actor_id = j.actor_id)
          + (select s.tools_version from yoke_private.settings s) as "definitionVersion",
        coalesce((
          select u.tokens from yoke_private.daily_usage u where u.actor_id = j.actor_id and u.day = (now() at time zone 'UTC')::date
        ), 0) as "tokensToday",
        case when t.open_calls > 0 then yoke_private.calls_running(t.id) end as calls,
        -- Usually all that is new to the worker, its last step and what followed, which then needs no second trip.
        (
          select json_agg(yoke_private.monologue_entry(m, j.monologue_participant_id) order by m.seq) from yoke.messages m
          where t.open_calls = 0 and m.conversation_id = t.monologue_id and m.seq > c.last_seq - 2 and pg_column_size(m.body) < 2000
        ) as latest
      from unnest(p_turn_ids) turn_id,
        lateral (select * from yoke_private.live_turns t where t.id = turn_id limit 1) t,
        lateral (select * from yoke_private.joins j where j.id = t.join_id limit 1) j,
        lateral (select c.last_seq, c.erasures from yoke.conversations c where c.id = t.monologue_id limit 1) c
      where t.status = 'running'
    ) state
  );
end $$;


--
-- Name: turns_claim(uuid, integer, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turns_claim(p_worker_id uuid, p_max integer, p_after_tenant text, OUT states json, OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '1s'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_now timestamptz := clock_timestamp();
  v_tenants text[] := yoke_private.tenants_waiting(p_after_tenant, p_max, v_now);
  v_ids uuid[];
  v_locked uuid[];
begin
  if v_tenants = '{}' then
    select '[]', false into states, more;
    return;
  end if;
  select array_agg(picked.id), array_agg(picked.monologue_id) into v_ids, v_locked from (
    -- A turn that was there at several crashes may be their cause, so a worker runs at most ten such turns
    -- at once, and after a fourth crash only one.
    (
      select t.id, t.monologue_id from yoke_private.live_turns t
      where t.crashes >= 3 and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
        and (
          select count(*) = 0 or (count(*) < 10 and greatest(t.crashes, max(s.crashes)) = 3) from yoke_private.live_turns s
          where s.crashes >= 3 and s.worker_id = p_worker_id
        )
        and exists (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked)
      limit 1
    )
    union all
    select share.* from unnest(v_tenants) tenant, lateral (
      select t.id, t.monologue_id
      from (
        select * from yoke_private.live_turns t
        where t.status = 'queued' and t.tenant_id = tenant and t.run_at <= v_now and t.crashes < 3 order by t.run_at offset 0
      ) t, lateral (select from yoke.conversations c where c.id = t.monologue_id for no key update skip locked) c
      limit ceil(p_max::real / cardinality(v_tenants))
    ) share
    limit p_max
  ) picked;

  with claimed as (
    update yoke_private.live_turns t set
      status = 'running', worker_id = p_worker_id, fence = t.fence + 1, claimed_at = v_now, started_at = coalesce(t.started_at, v_now)
    -- Checked again, now that the monologues are locked.
    where t.id = any (v_ids) and t.monologue_id = v_locked[array_position(v_ids, t.id)]
      and t.worker_id is null and t.status <> 'waiting' and t.run_at <= v_now
    returning t.id
  )
  select array_agg(c.id order by array_position(v_ids, c.id)) into v_ids from claimed c;

  states := yoke_private.turns_advance(v_ids);
  more := yoke_private.tenants_waiting('', 1, v_now) <> '{}';
end $$;


--
-- Name: turns_commit(jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turns_commit(p_changes jsonb, OUT states json, OUT busy uuid[]) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '1s'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $_$
declare
  v_changes yoke_private.turn_change[] := array(select c from jsonb_populate_recordset(null::yoke_private.turn_change, p_changes) c);
  v_locked uuid[];
  v_held uuid[];
  v_stepped uuid[];
  v_steps jsonb[];
  v_results jsonb;
  v_others yoke_private.turn_change[];
begin
  v_locked := array(
    select c.id from yoke.conversations c
    where c.id = any (array(select t.monologue_id from yoke_private.live_turns t where t.id = any (array(select "turnId" from unnest(v_changes)))))
    for no key update skip locked
  );

  select
    array_agg(c."turnId") filter (where not t.locked),
    array_agg(c."turnId") filter (where t.locked),
    array_agg(c."turnId") filter (where t.locked and c.step is not null),
    array_agg(c.step) filter (where t.locked and c.step is not null),
    jsonb_path_query_array(jsonb_agg(c.results) filter (where t.locked and c.results is not null), '$[*][*]'),
    array_agg(c) filter (where t.locked and num_nonnulls(c.swap, c.failure, c.release, c.refused, c.spent) > 0)
  into busy, v_held, v_stepped, v_steps, v_results, v_others
  from unnest(v_changes) c, lateral (
    select t.fence, t.monologue_id = any (v_locked) as locked from yoke_private.live_turns t where t.id = c."turnId" limit 1
  ) t
  where t.fence = c.fence;

  if v_others is not null then
    -- First, since the rest may end the turn.
    perform yoke_private.turn_spend(t, c.spent)
    from unnest(v_others) c join yoke_private.live_turns t on t.id = c."turnId" where c.spent is not null;
    perform yoke_private.messages_mark(
      array(select m.id from yoke.messages m where m.conversation_id = t.monologue_id and m.seq = any (c.refused)), '{"refused": true}'
    )
    from unnest(v_others) c join yoke_private.live_turns t on t.id = c."turnId" where c.refused is not null;
  end if;
  if v_results is not null then
    perform yoke_private.calls_finish(v_results);
  end if;
  if v_stepped is not null then
    perform yoke_private.steps_record(v_stepped, v_steps);
  end if;
  if v_others is not null then
    perform case
      when c.swap is not null then yoke_private.monologue_swap(t, c.swap)
      when c.failure is not null then yoke_private.turn_stop(t, 'failed', c.failure ->> 'error', c.failure ->> 'notice')
      when c.release is not null then
        yoke_private.turn_release(t.id, 'queued', (c.release -> 'delayMs')::float8 * interval '1 millisecond', c.release ->> 'error')
    end
    from unnest(v_others) c join yoke_private.live_turns t on t.id = c."turnId";
  end if;

  v_held := array(select t.id from yoke_private.live_turns t where t.id = any (v_held) and t.worker_id is not null);
  states := case when v_held = '{}' then '[]' else yoke_private.turns_advance(v_held) end;
end $_$;


--
-- Name: turns_end(uuid[], text, text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turns_end(p_turn_ids uuid[], p_status text, p_error text) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_waiting uuid[];
  v_to_compact uuid[];
begin
  with ended as (
    delete from yoke_private.live_turns t where t.id = any (p_turn_ids) returning t.*
  ), recorded as (
    insert into yoke_private.ended_turns (
      id, tenant_id, join_id, status, fence, steps, input_tokens, output_tokens, error, created_at, started_at
    )
    select t.id, t.tenant_id, t.join_id, p_status, t.fence, t.steps, t.input_tokens, t.output_tokens, p_error, t.created_at, t.started_at
    from ended t where not t.only_compacts or p_status = 'failed'
    returning id, tenant_id, join_id
  ), announced as (
    insert into yoke_private.outbox (stage, tenant_id, join_id, turn_id, note)
    select 'egress', r.tenant_id, r.join_id, r.id, p_status from recorded r
  )
  select
    array_agg(t.monologue_id) filter (where exists (select from yoke_private.awaiting_input i where i.monologue_id = t.monologue_id offset 0)),
    array_agg(t.monologue_id) filter (
      where t.compaction_requested and not t.only_compacts and (select j.state from yoke_private.joins j where j.id = t.join_id) <> 'left'
    )
  into v_waiting, v_to_compact
  from ended t;
  perform yoke_private.wake('egress');

  if v_waiting is not null then
    perform yoke_private.turns_take_input(array_agg(t.id), array_agg(t.monologue_id)) from yoke_private.turns_start(v_waiting) t;
  end if;
  if v_to_compact is not null then
    perform yoke_private.compaction_request(v_to_compact);
  end if;
end $$;


--
-- Name: turns_recover(uuid, uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turns_recover(p_worker_id uuid, p_held uuid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_turn record;
begin
  for v_turn in
    select t.id, t.fence, t.monologue_id, t.worker_id <> p_worker_id as crashed from yoke_private.live_turns t
    where t.id = any (array(
      select r.id from yoke_private.live_turns r
      where r.status = 'running' and (
        -- A worker that was given up and has come back may claim just before its heartbeat registers it again.
        (r.worker_id <> all (array(select w.id from yoke_private.workers w)) and r.claimed_at < now() - interval '2 seconds')
        or (r.worker_id = p_worker_id and r.claimed_at < now() - interval '5 seconds')
      )
      except select unnest(p_held)
    )) and t.worker_id is not null
  loop
    perform from yoke.conversations c where c.id = v_turn.monologue_id for no key update skip locked;
    continue when not found;
    perform yoke_private.turn_release(
      t.id, 'queued', p_error => case when v_turn.crashed then 'its worker stopped answering' end, p_crashed => v_turn.crashed
    )
    from yoke_private.live_turns t where t.id = v_turn.id and t.fence = v_turn.fence and t.monologue_id = v_turn.monologue_id;
  end loop;
end $$;


--
-- Name: turns_start(uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turns_start(p_monologue_ids uuid[]) RETURNS SETOF yoke_private.live_turns
    LANGUAGE plpgsql
    AS $$
begin
  return query
    insert into yoke_private.live_turns (tenant_id, join_id, monologue_id)
    select j.tenant_id, j.id, j.monologue_id from yoke_private.joins j
    where j.monologue_id = any (p_monologue_ids)
      and (select t.id from yoke_private.live_turns t where t.monologue_id = j.monologue_id) is null
    returning *;
  if found then
    perform yoke_private.wake('processor');
  end if;
end $$;


--
-- Name: turns_take_input(uuid[], uuid[]); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.turns_take_input(p_turn_ids uuid[], p_monologue_ids uuid[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  update yoke_private.awaiting_input i set turn_id = p_turn_ids[array_position(p_monologue_ids, i.monologue_id)]
  where i.monologue_id = any (p_monologue_ids)
    and (i.trace ->> 'heldBy')::uuid is distinct from p_turn_ids[array_position(p_monologue_ids, i.monologue_id)];
end $$;


--
-- Name: up_since(); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.up_since() RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
declare
  v_since timestamptz := (select u.since from yoke_private.uptime u where u.postmaster_started_at = pg_postmaster_start_time());
begin
  if v_since is null then
    delete from yoke_private.uptime u where u.postmaster_started_at <> pg_postmaster_start_time();
    insert into yoke_private.uptime values (pg_postmaster_start_time()) on conflict do nothing;
  end if;
  return coalesce(v_since, now());
end $$;


--
-- Name: usage_add(text, uuid, bigint); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.usage_add(p_tenant_id text, p_actor_id uuid, p_tokens bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
begin
  insert into yoke_private.daily_usage as u (tenant_id, actor_id, day, tokens)
  values (p_tenant_id, p_actor_id, (now() at time zone 'UTC')::date, p_tokens)
  on conflict (actor_id, day, tenant_id) do update set tokens = u.tokens + excluded.tokens;
end $$;


--
-- Name: wake(text); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.wake(p_task text) RETURNS void
    LANGUAGE sql
    AS $$
  select yoke_private.notify('yoke_wake', p_task)
$$;


--
-- Name: worker_heartbeat(jsonb); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.worker_heartbeat(p_worker jsonb, OUT due text[], OUT lost jsonb, OUT migration text) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '1s'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET enable_memoize TO 'off'
    SET jit TO 'off'
    AS $$
declare
  v_worker yoke_private.workers;
begin
  -- Nothing here is missed if a crash loses it.
  perform set_config('synchronous_commit', 'off', true);
  insert into yoke_private.workers as w (id, job_pool, hostname, pid, concurrency, listening, has_listened, steady_since)
  select p.id, p."jobPool", p.hostname, p.pid, p.concurrency, p.listening, p.listening, case when p."afterGap" then now() else '-infinity' end
  from jsonb_to_record(p_worker) p (id uuid, "jobPool" text, hostname text, pid integer, concurrency integer, listening boolean, "afterGap" boolean)
  on conflict (id) do update set
    seen_at = now(), job_pool = excluded.job_pool, listening = excluded.listening, has_listened = w.has_listened or excluded.listening,
    -- A heartbeat that was held up on its way does not know that it comes after a gap.
    steady_since = case when w.seen_at < now() - interval '3 seconds' then now() else greatest(w.steady_since, excluded.steady_since) end
  returning w.* into v_worker;

  select coalesce(jsonb_agg(held), '[]') into lost from jsonb_array_elements(p_worker -> 'turns') held
  where (held -> 'fence')::integer is distinct from (select t.fence from yoke_private.live_turns t where t.id = (held ->> 'turnId')::uuid);

  perform yoke_private.workers_reap(greatest(v_worker.steady_since, yoke_private.up_since()));
  perform yoke_private.turns_recover(v_worker.id, array(select (held ->> 'turnId')::uuid from jsonb_array_elements(p_worker -> 'turns') held));
  perform yoke_private.jobs_recover(v_worker.job_pool, p_worker -> 'tasks');
  due := yoke_private.due_tasks();
  migration := (select max(m.name) from yoke.migrations m);
end $$;


--
-- Name: worker_remove(uuid); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.worker_remove(p_worker_id uuid) RETURNS void
    LANGUAGE sql
    AS $$
  with removed as (
    delete from yoke_private.workers w where w.id = p_worker_id returning w.job_pool
  )
  delete from yoke_worker._private_jobs where id = any (array(
    select j.id from yoke_worker._private_jobs j
    where j.locked_by in (select job_pool from removed) or (j.locked_by is null and j.key like '%:' || p_worker_id)
    for update skip locked
  ))
$$;


--
-- Name: workers_reap(timestamp with time zone); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.workers_reap(p_since timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    AS $$
declare
  v_worker yoke_private.workers;
begin
  for v_worker in
    select w.* from yoke_private.workers w
    where case
      when greatest(w.seen_at, p_since) > now() - interval '3 seconds' then false
      when greatest(w.seen_at, p_since) < now() - interval '10 seconds' then true
      else w.has_listened and not exists (select from pg_stat_activity a where a.application_name = 'yoke listener ' || w.id)
    end
    for update skip locked
  loop
    perform yoke_private.worker_remove(v_worker.id);
    -- Until the kernel gave them up, a statement left half sent would hold its locks, and a listener that reads
    -- nothing would fill the server's queue of notifications.
    perform pg_terminate_backend(a.pid) from pg_stat_activity a
    -- A restored copy of the database still lists the workers of the original.
    where a.datname = current_database() and a.usename = current_user and (
      (a.application_name = 'yoke worker ' || v_worker.id and a.xact_start is not null)
      or (a.application_name = 'yoke listener ' || v_worker.id and v_worker.has_listened)
    );
  end loop;
end $$;


--
-- Name: zone_offset(text, timestamp without time zone); Type: FUNCTION; Schema: yoke_private; Owner: -
--

CREATE FUNCTION yoke_private.zone_offset(p_time_zone text, p_utc timestamp without time zone) RETURNS interval
    LANGUAGE sql IMMUTABLE
    RETURN (((p_utc AT TIME ZONE 'UTC'::text) AT TIME ZONE p_time_zone) - p_utc);


--
-- Name: _private_jobs; Type: TABLE; Schema: yoke_worker; Owner: -
--

CREATE TABLE yoke_worker._private_jobs (
    id bigint NOT NULL,
    job_queue_id integer,
    task_id integer NOT NULL,
    payload json DEFAULT '{}'::json NOT NULL,
    priority smallint DEFAULT 0 NOT NULL,
    run_at timestamp with time zone DEFAULT now() NOT NULL,
    attempts smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    last_error text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    key text,
    locked_at timestamp with time zone,
    locked_by text,
    revision integer DEFAULT 0 NOT NULL,
    flags jsonb,
    is_available boolean GENERATED ALWAYS AS (((locked_at IS NULL) AND (attempts < max_attempts))) STORED NOT NULL,
    CONSTRAINT jobs_key_check CHECK (((length(key) > 0) AND (length(key) <= 512))),
    CONSTRAINT jobs_max_attempts_check CHECK ((max_attempts >= 1))
);


--
-- Name: add_job(text, json, text, timestamp with time zone, integer, text, integer, text[], text); Type: FUNCTION; Schema: yoke_worker; Owner: -
--

CREATE FUNCTION yoke_worker.add_job(identifier text, payload json DEFAULT NULL::json, queue_name text DEFAULT NULL::text, run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, max_attempts integer DEFAULT NULL::integer, job_key text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, flags text[] DEFAULT NULL::text[], job_key_mode text DEFAULT 'replace'::text) RETURNS yoke_worker._private_jobs
    LANGUAGE plpgsql
    AS $$
declare
  v_job yoke_worker._private_jobs;
begin
  if (job_key is null or job_key_mode is null or job_key_mode in ('replace', 'preserve_run_at')) then
    select * into v_job
    from yoke_worker.add_jobs(
      ARRAY[(
        identifier,
        payload,
        queue_name,
        run_at,
        max_attempts::smallint,
        job_key,
        priority::smallint,
        flags
      )::yoke_worker.job_spec],
      (job_key_mode = 'preserve_run_at')
    )
    limit 1;
    return v_job;
  elsif job_key_mode = 'unsafe_dedupe' then
    -- Ensure all the tasks exist
    insert into yoke_worker._private_tasks as tasks (identifier)
    values (add_job.identifier)
    on conflict do nothing;
    -- Ensure all the queues exist
    if add_job.queue_name is not null then
      insert into yoke_worker._private_job_queues as job_queues (queue_name)
      values (add_job.queue_name)
      on conflict do nothing;
    end if;
    -- Insert job, but if one already exists then do nothing, even if the
    -- existing job has already started (and thus represents an out-of-date
    -- world state). This is dangerous because it means that whatever state
    -- change triggered this add_job may not be acted upon (since it happened
    -- after the existing job started executing, but no further job is being
    -- scheduled), but it is useful in very rare circumstances for
    -- de-duplication. If in doubt, DO NOT USE THIS.
    insert into yoke_worker._private_jobs as jobs (
      job_queue_id,
      task_id,
      payload,
      run_at,
      max_attempts,
      key,
      priority,
      flags
    )
      select
        job_queues.id,
        tasks.id,
        coalesce(add_job.payload, '{}'::json),
        coalesce(add_job.run_at, now()),
        coalesce(add_job.max_attempts::smallint, 25::smallint),
        add_job.job_key,
        coalesce(add_job.priority::smallint, 0::smallint),
        (
          select jsonb_object_agg(flag, true)
          from unnest(add_job.flags) as item(flag)
        )
      from yoke_worker._private_tasks as tasks
      left join yoke_worker._private_job_queues as job_queues
      on job_queues.queue_name = add_job.queue_name
      where tasks.identifier = add_job.identifier
    on conflict (key)
      -- Bump the updated_at so that there's something to return
      do update set
        revision = jobs.revision + 1,
        updated_at = now()
      returning *
      into v_job;
    if v_job.revision = 0 then
      perform pg_notify('jobs:insert', '{"r":' || random()::text || ',"count":1}');
    end if;
    return v_job;
  else
    raise exception 'Invalid job_key_mode value, expected ''replace'', ''preserve_run_at'' or ''unsafe_dedupe''.' using errcode = 'GWBKM';
  end if;
end;
$$;


--
-- Name: add_jobs(yoke_worker.job_spec[], boolean); Type: FUNCTION; Schema: yoke_worker; Owner: -
--

CREATE FUNCTION yoke_worker.add_jobs(specs yoke_worker.job_spec[], job_key_preserve_run_at boolean DEFAULT false) RETURNS SETOF yoke_worker._private_jobs
    LANGUAGE plpgsql
    AS $$
begin
  -- Ensure all the tasks exist
  insert into yoke_worker._private_tasks as tasks (identifier)
  select distinct spec.identifier
  from unnest(specs) spec
  on conflict do nothing;
  -- Ensure all the queues exist
  insert into yoke_worker._private_job_queues as job_queues (queue_name)
  select distinct spec.queue_name
  from unnest(specs) spec
  where spec.queue_name is not null
  on conflict do nothing;
  -- Ensure any locked jobs have their key cleared - in the case of locked
  -- existing job create a new job instead as it must have already started
  -- executing (i.e. it's world state is out of date, and the fact add_job
  -- has been called again implies there's new information that needs to be
  -- acted upon).
  update yoke_worker._private_jobs as jobs
  set
    key = null,
    attempts = jobs.max_attempts,
    updated_at = now()
  from unnest(specs) spec
  where spec.job_key is not null
  and jobs.key = spec.job_key
  and is_available is not true;

  -- WARNING: this count is not 100% accurate; 'on conflict' clause will cause it to be an overestimate
  perform pg_notify('jobs:insert', '{"r":' || random()::text || ',"count":' || array_length(specs, 1)::text || '}');

  -- TODO: is there a risk that a conflict could occur depending on the
  -- isolation level?
  return query insert into yoke_worker._private_jobs as jobs (
    job_queue_id,
    task_id,
    payload,
    run_at,
    max_attempts,
    key,
    priority,
    flags
  )
    select
      job_queues.id,
      tasks.id,
      coalesce(spec.payload, '{}'::json),
      coalesce(spec.run_at, now()),
      coalesce(spec.max_attempts, 25),
      spec.job_key,
      coalesce(spec.priority, 0),
      (
        select jsonb_object_agg(flag, true)
        from unnest(spec.flags) as item(flag)
      )
    from unnest(specs) spec
    inner join yoke_worker._private_tasks as tasks
    on tasks.identifier = spec.identifier
    left join yoke_worker._private_job_queues as job_queues
    on job_queues.queue_name = spec.queue_name
  on conflict (key) do update set
    job_queue_id = excluded.job_queue_id,
    task_id = excluded.task_id,
    payload =
      case
      when json_typeof(jobs.payload) = 'array' and json_typeof(excluded.payload) = 'array' then
        (jobs.payload::jsonb || excluded.payload::jsonb)::json
      else
        excluded.payload
      end,
    max_attempts = excluded.max_attempts,
    run_at = (case
      when job_key_preserve_run_at is true and jobs.attempts = 0 then jobs.run_at
      else excluded.run_at
    end),
    priority = excluded.priority,
    revision = jobs.revision + 1,
    flags = excluded.flags,
    -- always reset error/retry state
    attempts = 0,
    last_error = null,
    updated_at = now()
  where jobs.locked_at is null
  returning *;
end;
$$;


--
-- Name: complete_jobs(bigint[]); Type: FUNCTION; Schema: yoke_worker; Owner: -
--

CREATE FUNCTION yoke_worker.complete_jobs(job_ids bigint[]) RETURNS SETOF yoke_worker._private_jobs
    LANGUAGE sql
    AS $$
  delete from yoke_worker._private_jobs as jobs
    where id = any(job_ids)
    and (
      locked_at is null
    or
      locked_at < now() - interval '4 hours'
    )
    returning *;
$$;


--
-- Name: force_unlock_workers(text[]); Type: FUNCTION; Schema: yoke_worker; Owner: -
--

CREATE FUNCTION yoke_worker.force_unlock_workers(worker_ids text[]) RETURNS void
    LANGUAGE sql
    AS $$
update yoke_worker._private_jobs as jobs
set locked_at = null, locked_by = null
where locked_by = any(worker_ids);
update yoke_worker._private_job_queues as job_queues
set locked_at = null, locked_by = null
where locked_by = any(worker_ids);
$$;


--
-- Name: permanently_fail_jobs(bigint[], text); Type: FUNCTION; Schema: yoke_worker; Owner: -
--

CREATE FUNCTION yoke_worker.permanently_fail_jobs(job_ids bigint[], error_message text DEFAULT NULL::text) RETURNS SETOF yoke_worker._private_jobs
    LANGUAGE sql
    AS $$
  update yoke_worker._private_jobs as jobs
    set
      last_error = coalesce(error_message, 'Manually marked as failed'),
      attempts = max_attempts,
      updated_at = now()
    where id = any(job_ids)
    and (
      locked_at is null
    or
      locked_at < NOW() - interval '4 hours'
    )
    returning *;
$$;


--
-- Name: remove_job(text); Type: FUNCTION; Schema: yoke_worker; Owner: -
--

CREATE FUNCTION yoke_worker.remove_job(job_key text) RETURNS yoke_worker._private_jobs
    LANGUAGE plpgsql STRICT
    AS $$
declare
  v_job yoke_worker._private_jobs;
begin
  -- Delete job if not locked
  delete from yoke_worker._private_jobs as jobs
    where key = job_key
    and (
      locked_at is null
    or
      locked_at < NOW() - interval '4 hours'
    )
  returning * into v_job;
  if not (v_job is null) then
    perform pg_notify('jobs:insert', '{"r":' || random()::text || ',"count":-1}');
    return v_job;
  end if;
  -- Otherwise prevent job from retrying, and clear the key
  update yoke_worker._private_jobs as jobs
  set
    key = null,
    attempts = jobs.max_attempts,
    updated_at = now()
  where key = job_key
  returning * into v_job;
  return v_job;
end;
$$;


--
-- Name: reschedule_jobs(bigint[], timestamp with time zone, integer, integer, integer); Type: FUNCTION; Schema: yoke_worker; Owner: -
--

CREATE FUNCTION yoke_worker.reschedule_jobs(job_ids bigint[], run_at timestamp with time zone DEFAULT NULL::timestamp with time zone, priority integer DEFAULT NULL::integer, attempts integer DEFAULT NULL::integer, max_attempts integer DEFAULT NULL::integer) RETURNS SETOF yoke_worker._private_jobs
    LANGUAGE sql
    AS $$
  update yoke_worker._private_jobs as jobs
    set
      run_at = coalesce(reschedule_jobs.run_at, jobs.run_at),
      priority = coalesce(reschedule_jobs.priority::smallint, jobs.priority),
      attempts = coalesce(reschedule_jobs.attempts::smallint, jobs.attempts),
      max_attempts = coalesce(reschedule_jobs.max_attempts::smallint, jobs.max_attempts),
      updated_at = now()
    where id = any(job_ids)
    and (
      locked_at is null
    or
      locked_at < NOW() - interval '4 hours'
    )
    returning *;
$$;


--
-- Name: expected; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.expected (
    contents jsonb
);


--
-- Name: refunds; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.refunds (
    tenant_id text
);


--
-- Name: pending_work; Type: VIEW; Schema: yoke_private; Owner: -
--

CREATE VIEW yoke_private.pending_work AS
 SELECT o.tenant_id,
    o.stage,
    o.created_at,
    (o.error IS NOT NULL) AS set_aside
   FROM yoke_private.outbox o
UNION ALL
 SELECT t.tenant_id,
    'processor'::text AS stage,
    t.created_at,
    false AS set_aside
   FROM yoke_private.live_turns t
  WHERE (t.status <> 'waiting'::text)
UNION ALL
 SELECT e.tenant_id,
    ('subscription:'::text || s.name) AS stage,
    (e.event).created_at AS created_at,
    false AS set_aside
   FROM (yoke_private.unpulled_events e
     JOIN yoke_private.subscriptions s ON ((s.id = e.subscription_id)))
UNION ALL
 SELECT d.tenant_id,
    ('delivery:'::text || s.name) AS stage,
    d.queued_at AS created_at,
    (d.failures > 0) AS set_aside
   FROM (yoke_private.deliveries d
     JOIN yoke_private.subscriptions s ON ((s.id = d.subscription_id)))
  WHERE (d.finished_at IS NULL);


--
-- Name: backlog; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.backlog AS
 SELECT w.stage,
    (count(*))::integer AS pending,
    (count(*) FILTER (WHERE w.set_aside))::integer AS set_aside,
    min(w.created_at) AS oldest_at,
    (clock_timestamp() - min(w.created_at)) AS age
   FROM yoke_private.pending_work w
  GROUP BY w.stage;


--
-- Name: VIEW backlog; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.backlog IS 'Work not yet done, for each stage that has some, whether or not a worker is running.';


--
-- Name: COLUMN backlog.set_aside; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.backlog.set_aside IS 'How many of the pending rows have failed. See yoke.set_aside and yoke.deliveries.';


--
-- Name: workers; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.workers (
    id uuid NOT NULL,
    job_pool text NOT NULL,
    hostname text NOT NULL,
    pid integer NOT NULL,
    concurrency integer NOT NULL,
    listening boolean NOT NULL,
    has_listened boolean NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL,
    steady_since timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL
)
WITH (fillfactor='20');


--
-- Name: _private_job_queues; Type: TABLE; Schema: yoke_worker; Owner: -
--

CREATE TABLE yoke_worker._private_job_queues (
    id integer NOT NULL,
    queue_name text NOT NULL,
    locked_at timestamp with time zone,
    locked_by text,
    is_available boolean GENERATED ALWAYS AS ((locked_at IS NULL)) STORED NOT NULL,
    CONSTRAINT job_queues_queue_name_check CHECK ((length(queue_name) <= 128))
);


--
-- Name: _private_tasks; Type: TABLE; Schema: yoke_worker; Owner: -
--

CREATE TABLE yoke_worker._private_tasks (
    id integer NOT NULL,
    identifier text NOT NULL,
    CONSTRAINT tasks_identifier_check CHECK ((length(identifier) <= 128))
);


--
-- Name: jobs; Type: VIEW; Schema: yoke_worker; Owner: -
--

CREATE VIEW yoke_worker.jobs AS
 SELECT jobs.id,
    job_queues.queue_name,
    tasks.identifier AS task_identifier,
    jobs.priority,
    jobs.run_at,
    jobs.attempts,
    jobs.max_attempts,
    jobs.last_error,
    jobs.created_at,
    jobs.updated_at,
    jobs.key,
    jobs.locked_at,
    jobs.locked_by,
    jobs.revision,
    jobs.flags
   FROM ((yoke_worker._private_jobs jobs
     JOIN yoke_worker._private_tasks tasks ON ((tasks.id = jobs.task_id)))
     LEFT JOIN yoke_worker._private_job_queues job_queues ON ((job_queues.id = jobs.job_queue_id)));


--
-- Name: jobs; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.jobs AS
 SELECT j.task_identifier AS task,
    NULL::uuid AS turn_id,
    NULL::text AS tenant_id,
        CASE
            WHEN (j.locked_at IS NULL) THEN 'queued'::text
            ELSE 'running'::text
        END AS status,
    (j.attempts)::integer AS attempts,
    j.last_error,
    ( SELECT w.id
           FROM yoke_private.workers w
          WHERE (w.job_pool = j.locked_by)) AS worker_id,
    j.run_at,
    j.locked_at
   FROM yoke_worker.jobs j
UNION ALL
 SELECT 'processor'::text AS task,
    t.id AS turn_id,
    t.tenant_id,
    t.status,
    ((t.failures + t.crashes) + ((t.status = 'running'::text))::integer) AS attempts,
    t.error AS last_error,
    t.worker_id,
    t.run_at,
    t.claimed_at AS locked_at
   FROM yoke_private.live_turns t
  WHERE (t.status <> 'waiting'::text);


--
-- Name: VIEW jobs; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.jobs IS 'What workers are doing or will do: each Graphile Worker job, and each turn that the processor task holds or has yet to take.';


--
-- Name: COLUMN jobs.turn_id; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.jobs.turn_id IS 'Null for the task''s own job, which lasts while there is traffic.';


--
-- Name: migrations; Type: TABLE; Schema: yoke; Owner: -
--

CREATE TABLE yoke.migrations (
    name text NOT NULL,
    hash text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: TABLE migrations; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON TABLE yoke.migrations IS 'The migrations that have been applied to this database.';


--
-- Name: COLUMN migrations.name; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.migrations.name IS 'The migration''s file name, without its extension.';


--
-- Name: COLUMN migrations.hash; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.migrations.hash IS 'SHA-256 of the file as it was applied.';


--
-- Name: COLUMN migrations.applied_at; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.migrations.applied_at IS 'When it was applied.';


--
-- Name: workers; Type: VIEW; Schema: yoke; Owner: -
--

CREATE VIEW yoke.workers AS
 SELECT w.id,
    w.hostname,
    w.pid,
    w.concurrency,
    (( SELECT count(*) AS count
           FROM yoke_private.live_turns t
          WHERE ((t.worker_id = w.id) AND (t.status = 'running'::text))))::integer AS running_turns,
    w.listening,
    w.started_at,
    w.seen_at
   FROM yoke_private.workers w
  WHERE (w.seen_at > (clock_timestamp() - '00:00:10'::interval));


--
-- Name: VIEW workers; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON VIEW yoke.workers IS 'The workers heard from in the last 10 seconds.';


--
-- Name: COLUMN workers.listening; Type: COMMENT; Schema: yoke; Owner: -
--

COMMENT ON COLUMN yoke.workers.listening IS 'False when notifications do not reach the worker, so that it finds work by polling.';


--
-- Name: access_rules; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.access_rules (
    object text NOT NULL,
    level text NOT NULL,
    CONSTRAINT access_rules_level_check CHECK ((level = ANY (ARRAY['owner'::text, 'app'::text, 'member'::text])))
);


--
-- Name: access_objects; Type: VIEW; Schema: yoke_private; Owner: -
--

CREATE VIEW yoke_private.access_objects AS
 SELECT o.name,
    o.target,
    o.privilege,
    COALESCE(r.level, 'owner'::text) AS level
   FROM (( SELECT (((n.nspname)::text || '.'::text) || (p.proname)::text) AS name,
            'execute'::text AS privilege,
            format('routine %I.%I(%s)'::text, n.nspname, p.proname, pg_get_function_identity_arguments(p.oid)) AS target
           FROM (pg_proc p
             JOIN pg_namespace n ON ((n.oid = p.pronamespace)))
          WHERE (n.nspname = ANY (ARRAY['yoke'::name, 'yoke_private'::name]))
        UNION ALL
         SELECT (((n.nspname)::text || '.'::text) || (c.relname)::text),
            'select'::text,
            format('table %I.%I'::text, n.nspname, c.relname) AS format
           FROM (pg_class c
             JOIN pg_namespace n ON ((n.oid = c.relnamespace)))
          WHERE ((n.nspname = ANY (ARRAY['yoke'::name, 'yoke_private'::name])) AND (c.relkind = ANY (ARRAY['r'::"char", 'v'::"char"])))) o
     LEFT JOIN yoke_private.access_rules r ON ((r.object = o.name)));


--
-- Name: actor_tokens; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.actor_tokens (
    secret_hash bytea NOT NULL,
    tenant_id text NOT NULL,
    key_id uuid NOT NULL,
    actor_id uuid NOT NULL,
    expires_at timestamp with time zone NOT NULL
);


--
-- Name: awaiting_input; Type: VIEW; Schema: yoke_private; Owner: -
--

CREATE VIEW yoke_private.awaiting_input AS
 SELECT m.id,
    COALESCE(m.turn_id, m.conversation_id) AS monologue_id,
    m.turn_id,
    m.gate,
    m.trace
   FROM yoke.messages m
  WHERE ((m.gate = 'answer'::text) AND (m.turn_id IS NULL));


--
-- Name: blob_trash; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.blob_trash (
    path text NOT NULL,
    trashed_at timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: blob_uses; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.blob_uses (
    tenant_id text NOT NULL,
    blob_id uuid NOT NULL,
    message_id uuid NOT NULL,
    conversation_id uuid NOT NULL
);


--
-- Name: bridge_messages; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.bridge_messages (
    tenant_id text NOT NULL,
    bridge text NOT NULL,
    external_id text NOT NULL,
    message_id uuid NOT NULL,
    changed_at numeric NOT NULL
);


--
-- Name: bridge_threads; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.bridge_threads (
    tenant_id text NOT NULL,
    bridge text NOT NULL,
    external_id text NOT NULL,
    conversation_id uuid NOT NULL
);


--
-- Name: bridge_users; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.bridge_users (
    tenant_id text NOT NULL,
    bridge text NOT NULL,
    external_id text NOT NULL,
    actor_id uuid NOT NULL
);


--
-- Name: client_msg_ids; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.client_msg_ids (
    tenant_id text NOT NULL,
    conversation_id uuid NOT NULL,
    author text NOT NULL,
    client_msg_id text NOT NULL,
    message_id uuid NOT NULL
);


--
-- Name: daily_usage; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.daily_usage (
    tenant_id text NOT NULL,
    actor_id uuid NOT NULL,
    day date NOT NULL,
    tokens bigint NOT NULL
)
WITH (fillfactor='50');


--
-- Name: deliveries_position_seq; Type: SEQUENCE; Schema: yoke_private; Owner: -
--

ALTER TABLE yoke_private.deliveries ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME yoke_private.deliveries_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: draft_chunks; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE UNLOGGED TABLE yoke_private.draft_chunks (
    tenant_id text NOT NULL,
    forum_id uuid NOT NULL,
    turn_id uuid NOT NULL,
    fence integer NOT NULL,
    steps integer NOT NULL,
    draft_id uuid NOT NULL,
    "position" integer NOT NULL,
    text text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0');


--
-- Name: due_schedules; Type: VIEW; Schema: yoke_private; Owner: -
--

CREATE VIEW yoke_private.due_schedules AS
 SELECT s.id,
    j.monologue_id,
    s.next_run_at
   FROM yoke_private.schedules s,
    LATERAL ( SELECT j_1.monologue_id
           FROM yoke_private.joins j_1
          WHERE (j_1.id = s.join_id)
         LIMIT 1) j
  WHERE ((s.next_run_at <= now()) AND (NOT s.paused) AND (s.error IS NULL) AND (NOT (EXISTS ( SELECT
           FROM yoke_private.awaiting_input i
          WHERE ((i.monologue_id = j.monologue_id) AND ((i.trace ->> 'note'::text) = 'timer'::text))
         OFFSET 0))) AND (s.join_id <> ALL (ARRAY( SELECT DISTINCT o.join_id
           FROM yoke_private.outbox o
          WHERE ((o.stage = 'ingestion'::text) AND (o.note = 'history'::text))))));


--
-- Name: early_events; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.early_events (
    id uuid DEFAULT yoke_private.new_id() NOT NULL,
    tenant_id text NOT NULL,
    bridge text NOT NULL,
    external_id text NOT NULL,
    thread text,
    event jsonb NOT NULL,
    expires_at timestamp with time zone NOT NULL
);


--
-- Name: outbox_id_seq; Type: SEQUENCE; Schema: yoke_private; Owner: -
--

ALTER TABLE yoke_private.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME yoke_private.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: settings; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE TABLE yoke_private.settings (
    singleton boolean DEFAULT true NOT NULL,
    stream_retention interval DEFAULT '7 days'::interval NOT NULL,
    tools_version integer DEFAULT 0 NOT NULL,
    CONSTRAINT settings_singleton_check CHECK (singleton)
);


--
-- Name: unpulled_events_position_seq; Type: SEQUENCE; Schema: yoke_private; Owner: -
--

ALTER TABLE yoke_private.unpulled_events ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME yoke_private.unpulled_events_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: uptime; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE UNLOGGED TABLE yoke_private.uptime (
    postmaster_started_at timestamp with time zone NOT NULL,
    since timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: watched_forums; Type: TABLE; Schema: yoke_private; Owner: -
--

CREATE UNLOGGED TABLE yoke_private.watched_forums (
    tenant_id text NOT NULL,
    forum_id uuid NOT NULL,
    until timestamp with time zone NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');


--
-- Name: _private_known_crontabs; Type: TABLE; Schema: yoke_worker; Owner: -
--

CREATE TABLE yoke_worker._private_known_crontabs (
    identifier text NOT NULL,
    known_since timestamp with time zone NOT NULL,
    last_execution timestamp with time zone
);


--
-- Name: job_queues_id_seq; Type: SEQUENCE; Schema: yoke_worker; Owner: -
--

ALTER TABLE yoke_worker._private_job_queues ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME yoke_worker.job_queues_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: jobs_id_seq1; Type: SEQUENCE; Schema: yoke_worker; Owner: -
--

ALTER TABLE yoke_worker._private_jobs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME yoke_worker.jobs_id_seq1
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: migrations; Type: TABLE; Schema: yoke_worker; Owner: -
--

CREATE TABLE yoke_worker.migrations (
    id integer NOT NULL,
    ts timestamp with time zone DEFAULT now() NOT NULL,
    breaking boolean DEFAULT false NOT NULL
);


--
-- Name: tasks_id_seq; Type: SEQUENCE; Schema: yoke_worker; Owner: -
--

ALTER TABLE yoke_worker._private_tasks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME yoke_worker.tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Data for Name: expected; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.expected (contents) FROM stdin;
{"acme": {"agents": [{"id": "01a2d59e-13e4-747b-afa7-85b2c92747e4", "name": "support", "config": {"model": "demo", "tools": ["refund"]}, "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "version": 1, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.515Z"}], "forums": {"order": {"id": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "key": "order", "turns": [{"id": "01a2d59e-1468-75e8-8050-3ce584d8a7a2", "error": null, "steps": 1, "status": "waiting", "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "branchId": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.648Z", "startedAt": "2027-01-02T08:57:16.649Z", "finishedAt": null, "inputTokens": 78, "outputTokens": 1, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, {"id": "01a2d59e-1449-74e5-997e-687377ac25b7", "error": null, "steps": 1, "status": "done", "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "branchId": "01a2d59e-1445-77ba-9f65-ff6603a8977e", "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.617Z", "startedAt": "2027-01-02T08:57:16.618Z", "finishedAt": "2027-01-02T08:57:16.621Z", "inputTokens": 11, "outputTokens": 24, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, {"id": "01a2d59e-1426-7077-b268-41e847a09b50", "error": null, "steps": 1, "status": "done", "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "branchId": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.582Z", "startedAt": "2027-01-02T08:57:16.582Z", "finishedAt": "2027-01-02T08:57:16.585Z", "inputTokens": 29, "outputTokens": 19, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, {"id": "01a2d59e-13fc-7cea-90c4-060f632729bc", "error": null, "steps": 1, "status": "done", "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "branchId": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.541Z", "startedAt": "2027-01-02T08:57:16.549Z", "finishedAt": "2027-01-02T08:57:16.569Z", "inputTokens": 5, "outputTokens": 19, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}], "joinId": null, "lastSeq": 7, "branches": [{"id": "01a2d59e-1445-77ba-9f65-ff6603a8977e", "forkSeq": 1, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.612Z", "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "parentBranchId": null, "forkedFromMessageId": "01a2d59e-13f1-71aa-8b97-20d893df38d2"}], "erasures": 0, "messages": [{"id": "01a2d59e-13f1-71aa-8b97-20d893df38d2", "seq": 1, "body": {"meta": {"clientMsgId": "first"}, "parts": [{"text": "Where is my parcel?", "type": "text", "format": "plain"}]}, "gate": null, "type": "message", "trace": null, "turnId": null, "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.528Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "sourceMessageId": null, "authorParticipantId": "01a2d59e-13ed-7174-8499-ed31f59b0148"}, {"id": "01a2d59e-141e-71a6-b923-441989fd9394", "seq": 2, "body": {"meta": {"sourceMessageId": "01a2d59e-1415-777d-889d-7052ffbe4520"}, "parts": [{"text": "You said: \\"Where is my parcel?\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": null, "turnId": "01a2d59e-13fc-7cea-90c4-060f632729bc", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.574Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "sourceMessageId": "01a2d59e-1415-777d-889d-7052ffbe4520", "authorParticipantId": "01a2d59e-13e7-7683-8bbd-471bd12341e5"}, {"id": "01a2d59e-1424-7b8e-9aed-5c7e9d0bef8e", "seq": 3, "body": {"parts": [{"text": "It holds a kettle.", "type": "text", "format": "plain"}]}, "gate": null, "type": "message", "trace": null, "turnId": null, "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.580Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "sourceMessageId": null, "authorParticipantId": "01a2d59e-13ed-7174-8499-ed31f59b0148"}, {"id": "01a2d59e-142a-778a-9eb8-836e0eeecad4", "seq": 4, "body": {"meta": {"sourceMessageId": "01a2d59e-1429-73aa-99ae-4c5351dc06b0"}, "parts": [{"text": "You said: \\"It holds a kettle.\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": null, "turnId": "01a2d59e-1426-7077-b268-41e847a09b50", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.586Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "sourceMessageId": "01a2d59e-1429-73aa-99ae-4c5351dc06b0", "authorParticipantId": "01a2d59e-13e7-7683-8bbd-471bd12341e5"}, {"id": "01a2d59e-145e-7642-b59c-6e90880b4df7", "seq": 7, "body": {"parts": [{"text": "I want a refund.", "type": "text", "format": "plain"}]}, "gate": null, "type": "message", "trace": null, "turnId": null, "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.638Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "sourceMessageId": null, "authorParticipantId": "01a2d59e-13ed-7174-8499-ed31f59b0148"}], "metadata": {}, "tenantId": "acme", "approvals": [{"id": "01a2d59e-146f-71aa-abd2-c81283c514b9", "name": "refund", "input": {}, "reason": null, "status": "pending", "turnId": "01a2d59e-1468-75e8-8050-3ce584d8a7a2", "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.655Z", "decidedAt": null, "decidedBy": null, "expiresAt": "2127-01-03T08:57:16.655Z", "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}], "createdAt": "2027-01-02T08:57:16.513Z", "schedules": [], "generation": null, "monologues": [{"id": "01a2d59e-1447-72c0-acc7-e63aae3c97ac", "state": "active", "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "branchId": "01a2d59e-1445-77ba-9f65-ff6603a8977e", "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.614Z", "generation": 0, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "forumParticipantId": "01a2d59e-13e7-7683-8bbd-471bd12341e5"}, {"id": "01a2d59e-1439-71ef-ac25-30af6dcecf75", "state": "active", "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "branchId": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.599Z", "generation": 1, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "forumParticipantId": "01a2d59e-13e7-7683-8bbd-471bd12341e5"}, {"id": "01a2d59e-13e8-726a-9481-92a7b20826a1", "state": "compacted", "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "branchId": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.518Z", "generation": 0, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "forumParticipantId": "01a2d59e-13e7-7683-8bbd-471bd12341e5"}], "participants": [{"id": "01a2d59e-13e7-7683-8bbd-471bd12341e5", "leftAt": null, "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "joinedAt": "2027-01-02T08:57:16.519Z", "metadata": {"monologueId": "01a2d59e-1439-71ef-ac25-30af6dcecf75"}, "tenantId": "acme", "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, {"id": "01a2d59e-13ed-7174-8499-ed31f59b0148", "leftAt": null, "actorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "joinedAt": "2027-01-02T08:57:16.525Z", "metadata": {}, "tenantId": "acme", "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}], "lastMessageAt": "2027-01-02T08:57:16.638Z", "branchMessages": [[{"id": "01a2d59e-13f1-71aa-8b97-20d893df38d2", "seq": 1, "body": {"meta": {"clientMsgId": "first"}, "parts": [{"text": "Where is my parcel?", "type": "text", "format": "plain"}]}, "gate": null, "type": "message", "trace": null, "turnId": null, "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.528Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "sourceMessageId": null, "authorParticipantId": "01a2d59e-13ed-7174-8499-ed31f59b0148"}, {"id": "01a2d59e-1447-7b75-b818-7f78722d0b25", "seq": 5, "body": {"parts": [{"text": "What if I collect it?", "type": "text", "format": "plain"}]}, "gate": null, "type": "message", "trace": null, "turnId": null, "branchId": "01a2d59e-1445-77ba-9f65-ff6603a8977e", "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.615Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "sourceMessageId": null, "authorParticipantId": "01a2d59e-13ed-7174-8499-ed31f59b0148"}, {"id": "01a2d59e-1450-759e-b2d2-c8864940cf09", "seq": 6, "body": {"meta": {"sourceMessageId": "01a2d59e-144d-7225-a21c-0d9eab0c9eca"}, "parts": [{"text": "You said: \\"Where is my parcel?\\nWhat if I collect it?\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": null, "turnId": "01a2d59e-1449-74e5-997e-687377ac25b7", "branchId": "01a2d59e-1445-77ba-9f65-ff6603a8977e", "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.624Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52", "sourceMessageId": "01a2d59e-144d-7225-a21c-0d9eab0c9eca", "authorParticipantId": "01a2d59e-13e7-7683-8bbd-471bd12341e5"}]], "monologueMessages": [[{"id": "01a2d59e-1449-762d-a5b1-eecbe5aa9ef6", "seq": 1, "body": {"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-13f1-71aa-8b97-20d893df38d2", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "Where is my parcel?", "type": "text", "format": "plain"}]}, "gate": "history", "type": "message", "trace": {"author": "Zoë"}, "turnId": null, "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.617Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-1447-72c0-acc7-e63aae3c97ac", "sourceMessageId": "01a2d59e-13f1-71aa-8b97-20d893df38d2", "authorParticipantId": null}, {"id": "01a2d59e-1449-766f-a693-937a5cbae8ce", "seq": 2, "body": {"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-1447-7b75-b818-7f78722d0b25", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "What if I collect it?", "type": "text", "format": "plain"}]}, "gate": "answer", "type": "message", "trace": {"author": "Zoë"}, "turnId": "01a2d59e-1449-74e5-997e-687377ac25b7", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.617Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-1447-72c0-acc7-e63aae3c97ac", "sourceMessageId": "01a2d59e-1447-7b75-b818-7f78722d0b25", "authorParticipantId": null}, {"id": "01a2d59e-144d-7225-a21c-0d9eab0c9eca", "seq": 3, "body": {"parts": [{"text": "You said: \\"Where is my parcel?\\nWhat if I collect it?\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": {"ms": 0, "sawSeq": 2, "inputTokens": 11, "outputTokens": 24}, "turnId": "01a2d59e-1449-74e5-997e-687377ac25b7", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.621Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-1447-72c0-acc7-e63aae3c97ac", "sourceMessageId": null, "authorParticipantId": "01a2d59e-1447-739a-9d4c-e88fd883be19"}], [{"id": "01a2d59e-143b-7a83-bdf9-a2bc9ce1ea3b", "seq": 1, "body": {"parts": [{"text": "Where is my parcel?\\nYou said: \\"Where is my parcel?\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": {"note": "summary"}, "turnId": null, "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.603Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-1439-71ef-ac25-30af6dcecf75", "sourceMessageId": null, "authorParticipantId": null}, {"id": "01a2d59e-143b-7ad1-9713-370d9b9e3757", "seq": 2, "body": {"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-1424-7b8e-9aed-5c7e9d0bef8e", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "It holds a kettle.", "type": "text", "format": "plain"}]}, "gate": "answer", "type": "message", "trace": {"author": "Zoë"}, "turnId": "01a2d59e-1426-7077-b268-41e847a09b50", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.603Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-1439-71ef-ac25-30af6dcecf75", "sourceMessageId": "01a2d59e-1426-71b7-b5e2-834187bad5d2", "authorParticipantId": null}, {"id": "01a2d59e-143b-7ae6-b2df-145f8e10a073", "seq": 3, "body": {"parts": [{"text": "You said: \\"It holds a kettle.\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": {"ms": 1, "sawSeq": 2}, "turnId": "01a2d59e-1426-7077-b268-41e847a09b50", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.603Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-1439-71ef-ac25-30af6dcecf75", "sourceMessageId": "01a2d59e-1429-73aa-99ae-4c5351dc06b0", "authorParticipantId": "01a2d59e-1439-73f0-8814-f74f21d1dbb2"}, {"id": "01a2d59e-1468-7a4e-b9c0-2d796d357b3f", "seq": 4, "body": {"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-145e-7642-b59c-6e90880b4df7", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "I want a refund.", "type": "text", "format": "plain"}]}, "gate": "answer", "type": "message", "trace": {"author": "Zoë"}, "turnId": "01a2d59e-1468-75e8-8050-3ce584d8a7a2", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.647Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-1439-71ef-ac25-30af6dcecf75", "sourceMessageId": "01a2d59e-145e-7642-b59c-6e90880b4df7", "authorParticipantId": null}, {"id": "01a2d59e-146e-75ae-82a5-777f60e0fede", "seq": 5, "body": {"parts": [{"name": "refund", "type": "tool_call", "input": {}, "toolCallId": "demo_4"}]}, "gate": null, "type": "message", "trace": {"ms": 2, "sawSeq": 4, "inputTokens": 78, "outputTokens": 1}, "turnId": "01a2d59e-1468-75e8-8050-3ce584d8a7a2", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.654Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-1439-71ef-ac25-30af6dcecf75", "sourceMessageId": null, "authorParticipantId": "01a2d59e-1439-73f0-8814-f74f21d1dbb2"}], [{"id": "01a2d59e-13fd-770e-a5a1-5bb104855ae3", "seq": 1, "body": {"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-13f1-71aa-8b97-20d893df38d2", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "Where is my parcel?", "type": "text", "format": "plain"}]}, "gate": "answer", "type": "message", "trace": {"author": "Zoë"}, "turnId": "01a2d59e-13fc-7cea-90c4-060f632729bc", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.540Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-13e8-726a-9481-92a7b20826a1", "sourceMessageId": "01a2d59e-13f1-71aa-8b97-20d893df38d2", "authorParticipantId": null}, {"id": "01a2d59e-1415-777d-889d-7052ffbe4520", "seq": 2, "body": {"parts": [{"text": "You said: \\"Where is my parcel?\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": {"ms": 4, "sawSeq": 1, "inputTokens": 5, "outputTokens": 19}, "turnId": "01a2d59e-13fc-7cea-90c4-060f632729bc", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.565Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-13e8-726a-9481-92a7b20826a1", "sourceMessageId": null, "authorParticipantId": "01a2d59e-13e8-7439-8baf-9d555a8b45ad"}, {"id": "01a2d59e-1426-71b7-b5e2-834187bad5d2", "seq": 3, "body": {"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-1424-7b8e-9aed-5c7e9d0bef8e", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "It holds a kettle.", "type": "text", "format": "plain"}]}, "gate": "answer", "type": "message", "trace": {"author": "Zoë"}, "turnId": "01a2d59e-1426-7077-b268-41e847a09b50", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.581Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-13e8-726a-9481-92a7b20826a1", "sourceMessageId": "01a2d59e-1424-7b8e-9aed-5c7e9d0bef8e", "authorParticipantId": null}, {"id": "01a2d59e-1429-73aa-99ae-4c5351dc06b0", "seq": 4, "body": {"parts": [{"text": "You said: \\"It holds a kettle.\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": {"ms": 1, "sawSeq": 3, "inputTokens": 29, "outputTokens": 19}, "turnId": "01a2d59e-1426-7077-b268-41e847a09b50", "branchId": null, "erasedAt": null, "tenantId": "acme", "createdAt": "2027-01-02T08:57:16.585Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-13e8-726a-9481-92a7b20826a1", "sourceMessageId": null, "authorParticipantId": "01a2d59e-13e8-7439-8baf-9d555a8b45ad"}]]}}}, "globex": {"agents": [{"id": "01a2d59e-147e-75d3-9f7a-83952bcc9b2f", "name": "support", "config": {"model": "demo", "tools": ["refund"]}, "actorId": "01a2d59e-147e-7610-9ef8-792a316ef078", "version": 1, "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.670Z"}], "forums": {"receipt": {"id": "01a2d59e-147d-7c5a-8947-72ce857ca605", "key": "receipt", "turns": [{"id": "01a2d59e-1492-751f-9e82-2027d98ca881", "error": null, "steps": 1, "status": "done", "actorId": "01a2d59e-147e-7610-9ef8-792a316ef078", "branchId": null, "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.690Z", "startedAt": "2027-01-02T08:57:16.691Z", "finishedAt": "2027-01-02T08:57:16.692Z", "inputTokens": 19, "outputTokens": 17, "conversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605"}, {"id": "01a2d59e-1486-775c-a119-020c572f46d6", "error": null, "steps": 1, "status": "done", "actorId": "01a2d59e-147e-7610-9ef8-792a316ef078", "branchId": null, "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.678Z", "startedAt": "2027-01-02T08:57:16.680Z", "finishedAt": "2027-01-02T08:57:16.683Z", "inputTokens": 0, "outputTokens": 16, "conversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605"}], "joinId": null, "lastSeq": 4, "branches": [], "erasures": 1, "messages": [{"id": "01a2d59e-1483-7c77-afd5-e342e0c98081", "seq": 1, "body": {"parts": [{"type": "file", "blobId": "01a2d59e-1481-7c35-bd85-6f11c0fd3f9e", "caption": "My receipt"}]}, "gate": null, "type": "message", "trace": null, "turnId": null, "branchId": null, "erasedAt": null, "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.675Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605", "sourceMessageId": null, "authorParticipantId": "01a2d59e-1480-76c4-9cf4-e50be51ab9c0"}, {"id": "01a2d59e-148c-74e1-a567-81c89a318e77", "seq": 2, "body": {"meta": {"sourceMessageId": "01a2d59e-148b-7077-8df2-19a9cc21397a"}, "parts": [{"text": "I got your message.\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": null, "turnId": "01a2d59e-1486-775c-a119-020c572f46d6", "branchId": null, "erasedAt": null, "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.684Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605", "sourceMessageId": "01a2d59e-148b-7077-8df2-19a9cc21397a", "authorParticipantId": "01a2d59e-147f-75aa-a67a-65fa0d8fe4a8"}, {"id": "01a2d59e-1490-7a10-ab3c-2adf70ced7cd", "seq": 3, "body": {"parts": []}, "gate": null, "type": "message", "trace": null, "turnId": null, "branchId": null, "erasedAt": "2027-01-02T08:57:16.713Z", "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.688Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605", "sourceMessageId": null, "authorParticipantId": "01a2d59e-1480-76c4-9cf4-e50be51ab9c0"}, {"id": "01a2d59e-1498-7358-8795-ddccd7cf0901", "seq": 4, "body": {"meta": {"sourceMessageId": "01a2d59e-1494-7b33-8a8d-5f4e70a27d3c"}, "parts": [{"text": "You said: \\"Forget this.\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": null, "turnId": "01a2d59e-1492-751f-9e82-2027d98ca881", "branchId": null, "erasedAt": null, "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.696Z", "relations": [], "inMonologue": false, "conversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605", "sourceMessageId": "01a2d59e-1494-7b33-8a8d-5f4e70a27d3c", "authorParticipantId": "01a2d59e-147f-75aa-a67a-65fa0d8fe4a8"}], "metadata": {}, "tenantId": "globex", "approvals": [], "createdAt": "2027-01-02T08:57:16.669Z", "schedules": [{"id": "01a2d59e-14ab-7bcb-a88f-249321dfc25d", "cron": "0 9 1 1 *", "error": null, "paused": false, "prompt": "Send the yearly statement.", "actorId": "01a2d59e-147e-7610-9ef8-792a316ef078", "byAgent": false, "branchId": null, "tenantId": "globex", "timeZone": "UTC", "createdAt": "2027-01-02T08:57:16.719Z", "lastRunAt": null, "nextRunAt": "2028-01-01T09:00:00.000Z", "conversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605"}], "generation": null, "monologues": [{"id": "01a2d59e-147f-7723-b8e9-c871cdedec0d", "state": "active", "actorId": "01a2d59e-147e-7610-9ef8-792a316ef078", "branchId": null, "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.671Z", "generation": 0, "conversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605", "forumParticipantId": "01a2d59e-147f-75aa-a67a-65fa0d8fe4a8"}], "participants": [{"id": "01a2d59e-147f-75aa-a67a-65fa0d8fe4a8", "leftAt": null, "actorId": "01a2d59e-147e-7610-9ef8-792a316ef078", "joinedAt": "2027-01-02T08:57:16.671Z", "metadata": {"monologueId": "01a2d59e-147f-7723-b8e9-c871cdedec0d"}, "tenantId": "globex", "conversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605"}, {"id": "01a2d59e-1480-76c4-9cf4-e50be51ab9c0", "leftAt": null, "actorId": "01a2d59e-147e-7dc3-923d-2420a780625e", "joinedAt": "2027-01-02T08:57:16.672Z", "metadata": {}, "tenantId": "globex", "conversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605"}], "lastMessageAt": "2027-01-02T08:57:16.696Z", "branchMessages": [], "monologueMessages": [[{"id": "01a2d59e-1486-78f6-bc91-a3812ca271ed", "seq": 1, "body": {"meta": {"sourceActorId": "01a2d59e-147e-7dc3-923d-2420a780625e", "sourceMessageId": "01a2d59e-1483-7c77-afd5-e342e0c98081", "sourceConversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605"}, "parts": [{"type": "file", "blobId": "01a2d59e-1481-7c35-bd85-6f11c0fd3f9e", "caption": "My receipt"}]}, "gate": "answer", "type": "message", "trace": {"author": "Zoë"}, "turnId": "01a2d59e-1486-775c-a119-020c572f46d6", "branchId": null, "erasedAt": null, "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.678Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-147f-7723-b8e9-c871cdedec0d", "sourceMessageId": "01a2d59e-1483-7c77-afd5-e342e0c98081", "authorParticipantId": null}, {"id": "01a2d59e-148b-7077-8df2-19a9cc21397a", "seq": 2, "body": {"parts": [{"text": "I got your message.\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": {"ms": 0, "sawSeq": 1, "inputTokens": 0, "outputTokens": 16}, "turnId": "01a2d59e-1486-775c-a119-020c572f46d6", "branchId": null, "erasedAt": null, "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.682Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-147f-7723-b8e9-c871cdedec0d", "sourceMessageId": null, "authorParticipantId": "01a2d59e-147f-777d-a5f2-145273f7e684"}, {"id": "01a2d59e-1492-7677-8fd0-069b5653e928", "seq": 3, "body": {"parts": []}, "gate": "answer", "type": "message", "trace": {}, "turnId": "01a2d59e-1492-751f-9e82-2027d98ca881", "branchId": null, "erasedAt": "2027-01-02T08:57:16.713Z", "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.690Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-147f-7723-b8e9-c871cdedec0d", "sourceMessageId": "01a2d59e-1490-7a10-ab3c-2adf70ced7cd", "authorParticipantId": null}, {"id": "01a2d59e-1494-7b33-8a8d-5f4e70a27d3c", "seq": 4, "body": {"parts": [{"text": "You said: \\"Forget this.\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}, "gate": null, "type": "message", "trace": {"ms": 0, "sawSeq": 3, "inputTokens": 19, "outputTokens": 17}, "turnId": "01a2d59e-1492-751f-9e82-2027d98ca881", "branchId": null, "erasedAt": null, "tenantId": "globex", "createdAt": "2027-01-02T08:57:16.692Z", "relations": [], "inMonologue": true, "conversationId": "01a2d59e-147f-7723-b8e9-c871cdedec0d", "sourceMessageId": null, "authorParticipantId": "01a2d59e-147f-777d-a5f2-145273f7e684"}]]}}}}
\.


--
-- Data for Name: refunds; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.refunds (tenant_id) FROM stdin;
\.


--
-- Data for Name: actor_instances; Type: TABLE DATA; Schema: yoke; Owner: -
--

COPY yoke.actor_instances (id, tenant_id, actor_id, name, config, version, created_at) FROM stdin;
01a2d59e-13e4-747b-afa7-85b2c92747e4	acme	01a2d59e-13e4-74fd-b63c-da7e794253a5	support	{"model": "demo", "tools": ["refund"]}	1	2027-01-02 08:57:16.515832+00
01a2d59e-147e-75d3-9f7a-83952bcc9b2f	globex	01a2d59e-147e-7610-9ef8-792a316ef078	support	{"model": "demo", "tools": ["refund"]}	1	2027-01-02 08:57:16.670268+00
\.


--
-- Data for Name: actors; Type: TABLE DATA; Schema: yoke; Owner: -
--

COPY yoke.actors (id, tenant_id, key, is_agent, metadata, created_at) FROM stdin;
01a2d59e-13e4-74fd-b63c-da7e794253a5	acme	\N	t	{"name": "support", "actorInstanceId": "01a2d59e-13e4-747b-afa7-85b2c92747e4"}	2027-01-02 08:57:16.515832+00
01a2d59e-13e5-7d7d-9035-cc029671a9d5	acme	user-1	f	{"name": "Zoë"}	2027-01-02 08:57:16.517683+00
01a2d59e-147e-7610-9ef8-792a316ef078	globex	\N	t	{"name": "support", "actorInstanceId": "01a2d59e-147e-75d3-9f7a-83952bcc9b2f"}	2027-01-02 08:57:16.670268+00
01a2d59e-147e-7dc3-923d-2420a780625e	globex	user-1	f	{"name": "Zoë"}	2027-01-02 08:57:16.67079+00
\.


--
-- Data for Name: blobs; Type: TABLE DATA; Schema: yoke; Owner: -
--

COPY yoke.blobs (id, tenant_id, mime_type, size_bytes, sha256, storage_key, filename, width, height, duration_ms, uploader_actor_id, metadata, created_at) FROM stdin;
01a2d59e-1481-7c35-bd85-6f11c0fd3f9e	globex	text/plain	4	268ad70eb5bc4737a2ae28162cbca30118cc94520e49ef1ac5f72c85d3f2caa9	receipt.txt	\N	\N	\N	\N	\N	{}	2027-01-02 08:57:16.672965+00
\.


--
-- Data for Name: branches; Type: TABLE DATA; Schema: yoke; Owner: -
--

COPY yoke.branches (id, tenant_id, conversation_id, forked_from_message_id, parent_branch_id, fork_seq, created_at) FROM stdin;
01a2d59e-1445-77ba-9f65-ff6603a8977e	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	01a2d59e-13f1-71aa-8b97-20d893df38d2	\N	1	2027-01-02 08:57:16.612779+00
\.


--
-- Data for Name: conversations; Type: TABLE DATA; Schema: yoke; Owner: -
--

COPY yoke.conversations (id, tenant_id, key, metadata, join_id, generation, last_seq, last_message_at, erasures, created_at) FROM stdin;
01a2d59e-13e8-726a-9481-92a7b20826a1	acme	\N	{"forumId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}	01a2d59e-13e7-7dbf-8cdf-34ad986a15ac	0	4	2027-01-02 08:57:16.585192+00	0	2027-01-02 08:57:16.518312+00
01a2d59e-1447-72c0-acc7-e63aae3c97ac	acme	\N	{"forumId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}	01a2d59e-1447-7168-bcf0-90f21f57ff35	0	3	2027-01-02 08:57:16.621083+00	0	2027-01-02 08:57:16.61437+00
01a2d59e-13e2-7b96-8a98-87cbe9371e52	acme	order	{}	\N	\N	7	2027-01-02 08:57:16.638336+00	0	2027-01-02 08:57:16.513981+00
01a2d59e-1439-71ef-ac25-30af6dcecf75	acme	\N	{"forumId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}	01a2d59e-13e7-7dbf-8cdf-34ad986a15ac	1	5	2027-01-02 08:57:16.654319+00	0	2027-01-02 08:57:16.599378+00
01a2d59e-147d-7c5a-8947-72ce857ca605	globex	receipt	{}	\N	\N	4	2027-01-02 08:57:16.696173+00	1	2027-01-02 08:57:16.669556+00
01a2d59e-147f-7723-b8e9-c871cdedec0d	globex	\N	{"forumId": "01a2d59e-147d-7c5a-8947-72ce857ca605"}	01a2d59e-147f-76a4-8d63-7e1e470a636a	0	4	2027-01-02 08:57:16.692672+00	1	2027-01-02 08:57:16.671199+00
\.


--
-- Data for Name: message_relations; Type: TABLE DATA; Schema: yoke; Owner: -
--

COPY yoke.message_relations (id, tenant_id, message_id, relation_type, target_message_id, created_at) FROM stdin;
\.


--
-- Data for Name: messages; Type: TABLE DATA; Schema: yoke; Owner: -
--

COPY yoke.messages (id, tenant_id, conversation_id, seq, type, author_participant_id, body, branch_id, created_at, erased_at, source_message_id, turn_id, in_monologue, gate, trace) FROM stdin;
01a2d59e-13f1-71aa-8b97-20d893df38d2	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	1	message	01a2d59e-13ed-7174-8499-ed31f59b0148	{"meta": {"clientMsgId": "first"}, "parts": [{"text": "Where is my parcel?", "type": "text", "format": "plain"}]}	\N	2027-01-02 08:57:16.528962+00	\N	\N	\N	f	\N	\N
01a2d59e-13fd-770e-a5a1-5bb104855ae3	acme	01a2d59e-13e8-726a-9481-92a7b20826a1	1	message	\N	{"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-13f1-71aa-8b97-20d893df38d2", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "Where is my parcel?", "type": "text", "format": "plain"}]}	\N	2027-01-02 08:57:16.540033+00	\N	01a2d59e-13f1-71aa-8b97-20d893df38d2	01a2d59e-13fc-7cea-90c4-060f632729bc	t	answer	{"author": "Zoë"}
01a2d59e-1415-777d-889d-7052ffbe4520	acme	01a2d59e-13e8-726a-9481-92a7b20826a1	2	message	01a2d59e-13e8-7439-8baf-9d555a8b45ad	{"parts": [{"text": "You said: \\"Where is my parcel?\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	\N	2027-01-02 08:57:16.565142+00	\N	\N	01a2d59e-13fc-7cea-90c4-060f632729bc	t	\N	{"ms": 4, "sawSeq": 1, "inputTokens": 5, "outputTokens": 19}
01a2d59e-141e-71a6-b923-441989fd9394	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	2	message	01a2d59e-13e7-7683-8bbd-471bd12341e5	{"meta": {"sourceMessageId": "01a2d59e-1415-777d-889d-7052ffbe4520"}, "parts": [{"text": "You said: \\"Where is my parcel?\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	\N	2027-01-02 08:57:16.574056+00	\N	01a2d59e-1415-777d-889d-7052ffbe4520	01a2d59e-13fc-7cea-90c4-060f632729bc	f	\N	\N
01a2d59e-1424-7b8e-9aed-5c7e9d0bef8e	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	3	message	01a2d59e-13ed-7174-8499-ed31f59b0148	{"parts": [{"text": "It holds a kettle.", "type": "text", "format": "plain"}]}	\N	2027-01-02 08:57:16.580675+00	\N	\N	\N	f	\N	\N
01a2d59e-1426-71b7-b5e2-834187bad5d2	acme	01a2d59e-13e8-726a-9481-92a7b20826a1	3	message	\N	{"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-1424-7b8e-9aed-5c7e9d0bef8e", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "It holds a kettle.", "type": "text", "format": "plain"}]}	\N	2027-01-02 08:57:16.581948+00	\N	01a2d59e-1424-7b8e-9aed-5c7e9d0bef8e	01a2d59e-1426-7077-b268-41e847a09b50	t	answer	{"author": "Zoë"}
01a2d59e-1429-73aa-99ae-4c5351dc06b0	acme	01a2d59e-13e8-726a-9481-92a7b20826a1	4	message	01a2d59e-13e8-7439-8baf-9d555a8b45ad	{"parts": [{"text": "You said: \\"It holds a kettle.\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	\N	2027-01-02 08:57:16.585192+00	\N	\N	01a2d59e-1426-7077-b268-41e847a09b50	t	\N	{"ms": 1, "sawSeq": 3, "inputTokens": 29, "outputTokens": 19}
01a2d59e-142a-778a-9eb8-836e0eeecad4	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	4	message	01a2d59e-13e7-7683-8bbd-471bd12341e5	{"meta": {"sourceMessageId": "01a2d59e-1429-73aa-99ae-4c5351dc06b0"}, "parts": [{"text": "You said: \\"It holds a kettle.\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	\N	2027-01-02 08:57:16.586433+00	\N	01a2d59e-1429-73aa-99ae-4c5351dc06b0	01a2d59e-1426-7077-b268-41e847a09b50	f	\N	\N
01a2d59e-143b-7a83-bdf9-a2bc9ce1ea3b	acme	01a2d59e-1439-71ef-ac25-30af6dcecf75	1	message	\N	{"parts": [{"text": "Where is my parcel?\\nYou said: \\"Where is my parcel?\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	\N	2027-01-02 08:57:16.60361+00	\N	\N	\N	t	\N	{"note": "summary"}
01a2d59e-143b-7ad1-9713-370d9b9e3757	acme	01a2d59e-1439-71ef-ac25-30af6dcecf75	2	message	\N	{"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-1424-7b8e-9aed-5c7e9d0bef8e", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "It holds a kettle.", "type": "text", "format": "plain"}]}	\N	2027-01-02 08:57:16.603611+00	\N	01a2d59e-1426-71b7-b5e2-834187bad5d2	01a2d59e-1426-7077-b268-41e847a09b50	t	answer	{"author": "Zoë"}
01a2d59e-143b-7ae6-b2df-145f8e10a073	acme	01a2d59e-1439-71ef-ac25-30af6dcecf75	3	message	01a2d59e-1439-73f0-8814-f74f21d1dbb2	{"parts": [{"text": "You said: \\"It holds a kettle.\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	\N	2027-01-02 08:57:16.603612+00	\N	01a2d59e-1429-73aa-99ae-4c5351dc06b0	01a2d59e-1426-7077-b268-41e847a09b50	t	\N	{"ms": 1, "sawSeq": 2}
01a2d59e-1447-7b75-b818-7f78722d0b25	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	5	message	01a2d59e-13ed-7174-8499-ed31f59b0148	{"parts": [{"text": "What if I collect it?", "type": "text", "format": "plain"}]}	01a2d59e-1445-77ba-9f65-ff6603a8977e	2027-01-02 08:57:16.615674+00	\N	\N	\N	f	\N	\N
01a2d59e-1449-762d-a5b1-eecbe5aa9ef6	acme	01a2d59e-1447-72c0-acc7-e63aae3c97ac	1	message	\N	{"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-13f1-71aa-8b97-20d893df38d2", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "Where is my parcel?", "type": "text", "format": "plain"}]}	\N	2027-01-02 08:57:16.61722+00	\N	01a2d59e-13f1-71aa-8b97-20d893df38d2	\N	t	history	{"author": "Zoë"}
01a2d59e-1449-766f-a693-937a5cbae8ce	acme	01a2d59e-1447-72c0-acc7-e63aae3c97ac	2	message	\N	{"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-1447-7b75-b818-7f78722d0b25", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "What if I collect it?", "type": "text", "format": "plain"}]}	\N	2027-01-02 08:57:16.617221+00	\N	01a2d59e-1447-7b75-b818-7f78722d0b25	01a2d59e-1449-74e5-997e-687377ac25b7	t	answer	{"author": "Zoë"}
01a2d59e-144d-7225-a21c-0d9eab0c9eca	acme	01a2d59e-1447-72c0-acc7-e63aae3c97ac	3	message	01a2d59e-1447-739a-9d4c-e88fd883be19	{"parts": [{"text": "You said: \\"Where is my parcel?\\nWhat if I collect it?\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	\N	2027-01-02 08:57:16.621083+00	\N	\N	01a2d59e-1449-74e5-997e-687377ac25b7	t	\N	{"ms": 0, "sawSeq": 2, "inputTokens": 11, "outputTokens": 24}
01a2d59e-1450-759e-b2d2-c8864940cf09	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	6	message	01a2d59e-13e7-7683-8bbd-471bd12341e5	{"meta": {"sourceMessageId": "01a2d59e-144d-7225-a21c-0d9eab0c9eca"}, "parts": [{"text": "You said: \\"Where is my parcel?\\nWhat if I collect it?\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	01a2d59e-1445-77ba-9f65-ff6603a8977e	2027-01-02 08:57:16.624295+00	\N	01a2d59e-144d-7225-a21c-0d9eab0c9eca	01a2d59e-1449-74e5-997e-687377ac25b7	f	\N	\N
01a2d59e-145e-7642-b59c-6e90880b4df7	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	7	message	01a2d59e-13ed-7174-8499-ed31f59b0148	{"parts": [{"text": "I want a refund.", "type": "text", "format": "plain"}]}	\N	2027-01-02 08:57:16.638336+00	\N	\N	\N	f	\N	\N
01a2d59e-1468-7a4e-b9c0-2d796d357b3f	acme	01a2d59e-1439-71ef-ac25-30af6dcecf75	4	message	\N	{"meta": {"sourceActorId": "01a2d59e-13e5-7d7d-9035-cc029671a9d5", "sourceMessageId": "01a2d59e-145e-7642-b59c-6e90880b4df7", "sourceConversationId": "01a2d59e-13e2-7b96-8a98-87cbe9371e52"}, "parts": [{"text": "I want a refund.", "type": "text", "format": "plain"}]}	\N	2027-01-02 08:57:16.647908+00	\N	01a2d59e-145e-7642-b59c-6e90880b4df7	01a2d59e-1468-75e8-8050-3ce584d8a7a2	t	answer	{"author": "Zoë"}
01a2d59e-146e-75ae-82a5-777f60e0fede	acme	01a2d59e-1439-71ef-ac25-30af6dcecf75	5	message	01a2d59e-1439-73f0-8814-f74f21d1dbb2	{"parts": [{"name": "refund", "type": "tool_call", "input": {}, "toolCallId": "demo_4"}]}	\N	2027-01-02 08:57:16.654319+00	\N	\N	01a2d59e-1468-75e8-8050-3ce584d8a7a2	t	\N	{"ms": 2, "sawSeq": 4, "inputTokens": 78, "outputTokens": 1}
01a2d59e-1483-7c77-afd5-e342e0c98081	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	1	message	01a2d59e-1480-76c4-9cf4-e50be51ab9c0	{"parts": [{"type": "file", "blobId": "01a2d59e-1481-7c35-bd85-6f11c0fd3f9e", "caption": "My receipt"}]}	\N	2027-01-02 08:57:16.675735+00	\N	\N	\N	f	\N	\N
01a2d59e-1486-78f6-bc91-a3812ca271ed	globex	01a2d59e-147f-7723-b8e9-c871cdedec0d	1	message	\N	{"meta": {"sourceActorId": "01a2d59e-147e-7dc3-923d-2420a780625e", "sourceMessageId": "01a2d59e-1483-7c77-afd5-e342e0c98081", "sourceConversationId": "01a2d59e-147d-7c5a-8947-72ce857ca605"}, "parts": [{"type": "file", "blobId": "01a2d59e-1481-7c35-bd85-6f11c0fd3f9e", "caption": "My receipt"}]}	\N	2027-01-02 08:57:16.67835+00	\N	01a2d59e-1483-7c77-afd5-e342e0c98081	01a2d59e-1486-775c-a119-020c572f46d6	t	answer	{"author": "Zoë"}
01a2d59e-148b-7077-8df2-19a9cc21397a	globex	01a2d59e-147f-7723-b8e9-c871cdedec0d	2	message	01a2d59e-147f-777d-a5f2-145273f7e684	{"parts": [{"text": "I got your message.\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	\N	2027-01-02 08:57:16.682993+00	\N	\N	01a2d59e-1486-775c-a119-020c572f46d6	t	\N	{"ms": 0, "sawSeq": 1, "inputTokens": 0, "outputTokens": 16}
01a2d59e-1494-7b33-8a8d-5f4e70a27d3c	globex	01a2d59e-147f-7723-b8e9-c871cdedec0d	4	message	01a2d59e-147f-777d-a5f2-145273f7e684	{"parts": [{"text": "You said: \\"Forget this.\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	\N	2027-01-02 08:57:16.692672+00	\N	\N	01a2d59e-1492-751f-9e82-2027d98ca881	t	\N	{"ms": 0, "sawSeq": 3, "inputTokens": 19, "outputTokens": 17}
01a2d59e-1492-7677-8fd0-069b5653e928	globex	01a2d59e-147f-7723-b8e9-c871cdedec0d	3	message	\N	{"parts": []}	\N	2027-01-02 08:57:16.690217+00	2027-01-02 08:57:16.713242+00	01a2d59e-1490-7a10-ab3c-2adf70ced7cd	01a2d59e-1492-751f-9e82-2027d98ca881	t	answer	{}
01a2d59e-148c-74e1-a567-81c89a318e77	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	2	message	01a2d59e-147f-75aa-a67a-65fa0d8fe4a8	{"meta": {"sourceMessageId": "01a2d59e-148b-7077-8df2-19a9cc21397a"}, "parts": [{"text": "I got your message.\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	\N	2027-01-02 08:57:16.684271+00	\N	01a2d59e-148b-7077-8df2-19a9cc21397a	01a2d59e-1486-775c-a119-020c572f46d6	f	\N	\N
01a2d59e-1498-7358-8795-ddccd7cf0901	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	4	message	01a2d59e-147f-75aa-a67a-65fa0d8fe4a8	{"meta": {"sourceMessageId": "01a2d59e-1494-7b33-8a8d-5f4e70a27d3c"}, "parts": [{"text": "You said: \\"Forget this.\\"\\n(I am the scripted demo model, not an AI.)", "type": "text", "format": "markdown"}]}	\N	2027-01-02 08:57:16.696173+00	\N	01a2d59e-1494-7b33-8a8d-5f4e70a27d3c	01a2d59e-1492-751f-9e82-2027d98ca881	f	\N	\N
01a2d59e-1490-7a10-ab3c-2adf70ced7cd	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	3	message	01a2d59e-1480-76c4-9cf4-e50be51ab9c0	{"parts": []}	\N	2027-01-02 08:57:16.688591+00	2027-01-02 08:57:16.713064+00	\N	\N	f	\N	\N
\.


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: yoke; Owner: -
--

COPY yoke.migrations (name, hash, applied_at) FROM stdin;
000001-baseline	e669be5dac389dfcf255d4a339da431ac70ac186d1c8cedcd48d02cb3266daea	2027-01-02 08:57:16.181099+00
\.


--
-- Data for Name: participants; Type: TABLE DATA; Schema: yoke; Owner: -
--

COPY yoke.participants (id, tenant_id, conversation_id, actor_id, joined_at, left_at, metadata) FROM stdin;
01a2d59e-13e8-7439-8baf-9d555a8b45ad	acme	01a2d59e-13e8-726a-9481-92a7b20826a1	01a2d59e-13e4-74fd-b63c-da7e794253a5	2027-01-02 08:57:16.520273+00	\N	{}
01a2d59e-13ed-7174-8499-ed31f59b0148	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	01a2d59e-13e5-7d7d-9035-cc029671a9d5	2027-01-02 08:57:16.525107+00	\N	{}
01a2d59e-1439-73f0-8814-f74f21d1dbb2	acme	01a2d59e-1439-71ef-ac25-30af6dcecf75	01a2d59e-13e4-74fd-b63c-da7e794253a5	2027-01-02 08:57:16.601252+00	\N	{}
01a2d59e-13e7-7683-8bbd-471bd12341e5	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	01a2d59e-13e4-74fd-b63c-da7e794253a5	2027-01-02 08:57:16.519424+00	\N	{"monologueId": "01a2d59e-1439-71ef-ac25-30af6dcecf75"}
01a2d59e-1447-739a-9d4c-e88fd883be19	acme	01a2d59e-1447-72c0-acc7-e63aae3c97ac	01a2d59e-13e4-74fd-b63c-da7e794253a5	2027-01-02 08:57:16.61523+00	\N	{}
01a2d59e-147f-777d-a5f2-145273f7e684	globex	01a2d59e-147f-7723-b8e9-c871cdedec0d	01a2d59e-147e-7610-9ef8-792a316ef078	2027-01-02 08:57:16.671471+00	\N	{}
01a2d59e-147f-75aa-a67a-65fa0d8fe4a8	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	01a2d59e-147e-7610-9ef8-792a316ef078	2027-01-02 08:57:16.671366+00	\N	{"monologueId": "01a2d59e-147f-7723-b8e9-c871cdedec0d"}
01a2d59e-1480-76c4-9cf4-e50be51ab9c0	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	01a2d59e-147e-7dc3-923d-2420a780625e	2027-01-02 08:57:16.672437+00	\N	{}
\.


--
-- Data for Name: stream; Type: TABLE DATA; Schema: yoke; Owner: -
--

COPY yoke.stream (id, tenant_id, conversation_id, type, payload, created_at) FROM stdin;
01a2d59e-13ea-7b02-82ec-90353079985e	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	agent.forum.joined	{"actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "branchId": null, "monologueId": "01a2d59e-13e8-726a-9481-92a7b20826a1", "forumParticipantId": "01a2d59e-13e7-7683-8bbd-471bd12341e5", "monologueParticipantId": "01a2d59e-13e8-7439-8baf-9d555a8b45ad"}	2027-01-02 08:57:16.522703+00
01a2d59e-13f1-71aa-8b97-20d893df38d2	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	conversation.message.posted	{"seq": 1}	2027-01-02 08:57:16.528962+00
01a2d59e-13fd-770e-a5a1-5bb104855ae3	acme	01a2d59e-13e8-726a-9481-92a7b20826a1	conversation.message.posted	{"seq": 1}	2027-01-02 08:57:16.540033+00
01a2d59e-1415-777d-889d-7052ffbe4520	acme	01a2d59e-13e8-726a-9481-92a7b20826a1	conversation.message.posted	{"seq": 2}	2027-01-02 08:57:16.565142+00
01a2d59e-141e-71a6-b923-441989fd9394	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	conversation.message.posted	{"seq": 2}	2027-01-02 08:57:16.574056+00
01a2d59e-141f-723a-b040-d72670363b0f	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	agent.turn.completed	{"turnId": "01a2d59e-13fc-7cea-90c4-060f632729bc", "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5"}	2027-01-02 08:57:16.575157+00
01a2d59e-1424-7b8e-9aed-5c7e9d0bef8e	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	conversation.message.posted	{"seq": 3}	2027-01-02 08:57:16.580675+00
01a2d59e-1426-71b7-b5e2-834187bad5d2	acme	01a2d59e-13e8-726a-9481-92a7b20826a1	conversation.message.posted	{"seq": 3}	2027-01-02 08:57:16.581948+00
01a2d59e-1429-73aa-99ae-4c5351dc06b0	acme	01a2d59e-13e8-726a-9481-92a7b20826a1	conversation.message.posted	{"seq": 4}	2027-01-02 08:57:16.585192+00
01a2d59e-142a-778a-9eb8-836e0eeecad4	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	conversation.message.posted	{"seq": 4}	2027-01-02 08:57:16.586433+00
01a2d59e-142a-7cc1-96c8-11fa6abd6dc3	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	agent.turn.completed	{"turnId": "01a2d59e-1426-7077-b268-41e847a09b50", "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5"}	2027-01-02 08:57:16.586845+00
01a2d59e-143b-7a83-bdf9-a2bc9ce1ea3b	acme	01a2d59e-1439-71ef-ac25-30af6dcecf75	conversation.message.posted	{"seq": 1}	2027-01-02 08:57:16.60361+00
01a2d59e-143b-7ad1-9713-370d9b9e3757	acme	01a2d59e-1439-71ef-ac25-30af6dcecf75	conversation.message.posted	{"seq": 2}	2027-01-02 08:57:16.603611+00
01a2d59e-143b-7ae6-b2df-145f8e10a073	acme	01a2d59e-1439-71ef-ac25-30af6dcecf75	conversation.message.posted	{"seq": 3}	2027-01-02 08:57:16.603612+00
01a2d59e-143c-7a72-9e64-c6dbac6ddebd	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	agent.monologue.compacted	{"actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5", "branchId": null, "monologueId": "01a2d59e-1439-71ef-ac25-30af6dcecf75", "forumParticipantId": "01a2d59e-13e7-7683-8bbd-471bd12341e5", "previousMonologueId": "01a2d59e-13e8-726a-9481-92a7b20826a1", "monologueParticipantId": "01a2d59e-1439-73f0-8814-f74f21d1dbb2"}	2027-01-02 08:57:16.604665+00
01a2d59e-1447-7b75-b818-7f78722d0b25	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	conversation.message.posted	{"seq": 5}	2027-01-02 08:57:16.615674+00
01a2d59e-1449-762d-a5b1-eecbe5aa9ef6	acme	01a2d59e-1447-72c0-acc7-e63aae3c97ac	conversation.message.posted	{"seq": 1}	2027-01-02 08:57:16.61722+00
01a2d59e-1449-766f-a693-937a5cbae8ce	acme	01a2d59e-1447-72c0-acc7-e63aae3c97ac	conversation.message.posted	{"seq": 2}	2027-01-02 08:57:16.617221+00
01a2d59e-144d-7225-a21c-0d9eab0c9eca	acme	01a2d59e-1447-72c0-acc7-e63aae3c97ac	conversation.message.posted	{"seq": 3}	2027-01-02 08:57:16.621083+00
01a2d59e-1450-759e-b2d2-c8864940cf09	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	conversation.message.posted	{"seq": 6}	2027-01-02 08:57:16.624295+00
01a2d59e-1451-7b91-bfec-59e9c4699291	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	agent.turn.completed	{"turnId": "01a2d59e-1449-74e5-997e-687377ac25b7", "actorId": "01a2d59e-13e4-74fd-b63c-da7e794253a5"}	2027-01-02 08:57:16.625739+00
01a2d59e-145e-7642-b59c-6e90880b4df7	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	conversation.message.posted	{"seq": 7}	2027-01-02 08:57:16.638336+00
01a2d59e-1468-7a4e-b9c0-2d796d357b3f	acme	01a2d59e-1439-71ef-ac25-30af6dcecf75	conversation.message.posted	{"seq": 4}	2027-01-02 08:57:16.647908+00
01a2d59e-146e-75ae-82a5-777f60e0fede	acme	01a2d59e-1439-71ef-ac25-30af6dcecf75	conversation.message.posted	{"seq": 5}	2027-01-02 08:57:16.654319+00
01a2d59e-146f-7dd3-9433-4879d74bcf8d	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	agent.approval.requested	{"callId": "01a2d59e-146f-71aa-abd2-c81283c514b9", "turnId": "01a2d59e-1468-75e8-8050-3ce584d8a7a2"}	2027-01-02 08:57:16.655875+00
01a2d59e-147f-7be3-b6bd-7c20ddab5ee4	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	agent.forum.joined	{"actorId": "01a2d59e-147e-7610-9ef8-792a316ef078", "branchId": null, "monologueId": "01a2d59e-147f-7723-b8e9-c871cdedec0d", "forumParticipantId": "01a2d59e-147f-75aa-a67a-65fa0d8fe4a8", "monologueParticipantId": "01a2d59e-147f-777d-a5f2-145273f7e684"}	2027-01-02 08:57:16.671752+00
01a2d59e-1483-7c77-afd5-e342e0c98081	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	conversation.message.posted	{"seq": 1}	2027-01-02 08:57:16.675735+00
01a2d59e-1486-78f6-bc91-a3812ca271ed	globex	01a2d59e-147f-7723-b8e9-c871cdedec0d	conversation.message.posted	{"seq": 1}	2027-01-02 08:57:16.67835+00
01a2d59e-148b-7077-8df2-19a9cc21397a	globex	01a2d59e-147f-7723-b8e9-c871cdedec0d	conversation.message.posted	{"seq": 2}	2027-01-02 08:57:16.682993+00
01a2d59e-148c-74e1-a567-81c89a318e77	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	conversation.message.posted	{"seq": 2}	2027-01-02 08:57:16.684271+00
01a2d59e-148c-7b1b-ac26-4814bbf50fc9	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	agent.turn.completed	{"turnId": "01a2d59e-1486-775c-a119-020c572f46d6", "actorId": "01a2d59e-147e-7610-9ef8-792a316ef078"}	2027-01-02 08:57:16.684706+00
01a2d59e-1490-7a10-ab3c-2adf70ced7cd	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	conversation.message.posted	{"seq": 3}	2027-01-02 08:57:16.688591+00
01a2d59e-1492-7677-8fd0-069b5653e928	globex	01a2d59e-147f-7723-b8e9-c871cdedec0d	conversation.message.posted	{"seq": 3}	2027-01-02 08:57:16.690217+00
01a2d59e-1494-7b33-8a8d-5f4e70a27d3c	globex	01a2d59e-147f-7723-b8e9-c871cdedec0d	conversation.message.posted	{"seq": 4}	2027-01-02 08:57:16.692672+00
01a2d59e-1498-7358-8795-ddccd7cf0901	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	conversation.message.posted	{"seq": 4}	2027-01-02 08:57:16.696173+00
01a2d59e-1498-78b0-9f52-596ba8b8855c	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	agent.turn.completed	{"turnId": "01a2d59e-1492-751f-9e82-2027d98ca881", "actorId": "01a2d59e-147e-7610-9ef8-792a316ef078"}	2027-01-02 08:57:16.696555+00
01a2d59e-14a9-778d-bce6-4b1e17876c86	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	conversation.message.erased	{"seq": 3, "messageId": "01a2d59e-1490-7a10-ab3c-2adf70ced7cd"}	2027-01-02 08:57:16.713506+00
01a2d59e-14a9-7a29-aa3f-c0cea2eb8f6a	globex	01a2d59e-147f-7723-b8e9-c871cdedec0d	conversation.message.erased	{"seq": 3, "messageId": "01a2d59e-1492-7677-8fd0-069b5653e928"}	2027-01-02 08:57:16.713641+00
\.


--
-- Data for Name: access_rules; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.access_rules (object, level) FROM stdin;
yoke_private.app_level	app
yoke_private.member_level	member
yoke_private.member_conversations	member
yoke_private.member_sees_blob	member
yoke.access_confine	app
yoke.access_grant	owner
yoke.access_revoke	owner
yoke.conversations	member
yoke.participants	member
yoke.branches	member
yoke.messages	member
yoke.message_relations	member
yoke.actors	member
yoke.blobs	member
yoke.actor_instances	app
yoke.stream	app
yoke.migrations	app
yoke.tool_calls	app
yoke.approvals	app
yoke.backlog	app
yoke.deliveries	app
yoke.subscriptions	app
yoke.jobs	app
yoke.keys	app
yoke.linked_messages	app
yoke.monologues	app
yoke.roster	app
yoke.schedules	app
yoke.set_aside	app
yoke.tools	app
yoke.turns	app
yoke.workers	app
yoke.conversation_add_participant	app
yoke.conversation_create	app
yoke.conversation_create_actor	app
yoke.conversation_update_actor	app
yoke.conversation_create_branch	member
yoke.conversation_leave_participant	member
yoke.conversation_list_participants	member
yoke.conversation_list_messages	member
yoke.conversation_poll_messages	app
yoke.conversation_post_message	member
yoke.conversation_post_messages	app
yoke.blob_get	member
yoke.blob_path	app
yoke.blob_register	app
yoke.stream_set_retention	owner
yoke.agent_create	app
yoke.agent_pause	app
yoke.agent_resume	app
yoke.set_aside_discard	app
yoke.set_aside_retry	app
yoke.turn_cancel	app
yoke.turn_for_message	app
yoke.turn_retry	app
yoke.tool_approve	app
yoke.tool_claim	app
yoke.tool_complete	app
yoke.tool_define	owner
yoke.tool_deny	app
yoke.tool_drop	owner
yoke.agent_compact	app
yoke.agent_list	app
yoke.agent_list_monologues	app
yoke.conversation_get	member
yoke.conversation_get_message	member
yoke.conversation_list	member
yoke.conversation_list_branches	member
yoke.conversation_reply_progress	member
yoke.conversation_roster	member
yoke.conversation_transcript	member
yoke.delivery_list	app
yoke.set_aside_list	app
yoke.tenant_backlog	app
yoke.tenant_workers	app
yoke.tool_list_approvals	app
yoke.tool_list_calls	app
yoke.turn_get	app
yoke.turn_list	app
yoke.conversation_poll_activity	app
yoke.key_authenticate	app
yoke.key_create	app
yoke.key_list	app
yoke.key_mint_token	app
yoke.key_revoke	app
yoke.stream_pull	app
yoke.stream_subscribe	app
yoke.stream_unsubscribe	app
yoke.delivery_retry	app
yoke.bridge_lookup	app
yoke.bridge_receive	app
yoke.agent_list_schedules	app
yoke.agent_schedule	app
yoke.agent_unschedule	app
yoke.conversation_search	member
yoke.conversation_delete	app
yoke.conversation_erase_message	app
yoke.tenant_delete	app
yoke.turn_explain	app
\.


--
-- Data for Name: actor_tokens; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.actor_tokens (secret_hash, tenant_id, key_id, actor_id, expires_at) FROM stdin;
\.


--
-- Data for Name: api_keys; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.api_keys (id, tenant_id, name, hint, secret_hash, created_at, revoked_at) FROM stdin;
\.


--
-- Data for Name: blob_trash; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.blob_trash (path, trashed_at, due_at) FROM stdin;
\.


--
-- Data for Name: blob_uses; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.blob_uses (tenant_id, blob_id, message_id, conversation_id) FROM stdin;
globex	01a2d59e-1481-7c35-bd85-6f11c0fd3f9e	01a2d59e-1483-7c77-afd5-e342e0c98081	01a2d59e-147d-7c5a-8947-72ce857ca605
globex	01a2d59e-1481-7c35-bd85-6f11c0fd3f9e	01a2d59e-1486-78f6-bc91-a3812ca271ed	01a2d59e-147f-7723-b8e9-c871cdedec0d
\.


--
-- Data for Name: bridge_messages; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.bridge_messages (tenant_id, bridge, external_id, message_id, changed_at) FROM stdin;
\.


--
-- Data for Name: bridge_threads; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.bridge_threads (tenant_id, bridge, external_id, conversation_id) FROM stdin;
\.


--
-- Data for Name: bridge_users; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.bridge_users (tenant_id, bridge, external_id, actor_id) FROM stdin;
\.


--
-- Data for Name: client_msg_ids; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.client_msg_ids (tenant_id, conversation_id, author, client_msg_id, message_id) FROM stdin;
acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	01a2d59e-13e5-7d7d-9035-cc029671a9d5	first	01a2d59e-13f1-71aa-8b97-20d893df38d2
\.


--
-- Data for Name: daily_usage; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.daily_usage (tenant_id, actor_id, day, tokens) FROM stdin;
acme	01a2d59e-13e4-74fd-b63c-da7e794253a5	2027-01-02	338
globex	01a2d59e-147e-7610-9ef8-792a316ef078	2027-01-02	52
\.


--
-- Data for Name: deliveries; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.deliveries (id, subscription_id, "position", tenant_id, conversation_id, message_id, event, status, run_at, worker_id, attempts, failures, pieces_sent, in_doubt_at, error, queued_at, finished_at) FROM stdin;
\.


--
-- Data for Name: draft_chunks; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.draft_chunks (tenant_id, forum_id, turn_id, fence, steps, draft_id, "position", text) FROM stdin;
\.


--
-- Data for Name: early_events; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.early_events (id, tenant_id, bridge, external_id, thread, event, expires_at) FROM stdin;
\.


--
-- Data for Name: ended_turns; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.ended_turns (id, tenant_id, join_id, status, fence, steps, input_tokens, output_tokens, error, created_at, started_at, finished_at) FROM stdin;
01a2d59e-13fc-7cea-90c4-060f632729bc	acme	01a2d59e-13e7-7dbf-8cdf-34ad986a15ac	done	1	1	5	19	\N	2027-01-02 08:57:16.541044+00	2027-01-02 08:57:16.549203+00	2027-01-02 08:57:16.569593+00
01a2d59e-1426-7077-b268-41e847a09b50	acme	01a2d59e-13e7-7dbf-8cdf-34ad986a15ac	done	1	1	29	19	\N	2027-01-02 08:57:16.582047+00	2027-01-02 08:57:16.582798+00	2027-01-02 08:57:16.585586+00
01a2d59e-1449-74e5-997e-687377ac25b7	acme	01a2d59e-1447-7168-bcf0-90f21f57ff35	done	1	1	11	24	\N	2027-01-02 08:57:16.617328+00	2027-01-02 08:57:16.618597+00	2027-01-02 08:57:16.621537+00
01a2d59e-1486-775c-a119-020c572f46d6	globex	01a2d59e-147f-76a4-8d63-7e1e470a636a	done	1	1	0	16	\N	2027-01-02 08:57:16.678483+00	2027-01-02 08:57:16.680374+00	2027-01-02 08:57:16.683513+00
01a2d59e-1492-751f-9e82-2027d98ca881	globex	01a2d59e-147f-76a4-8d63-7e1e470a636a	done	1	1	19	17	\N	2027-01-02 08:57:16.690337+00	2027-01-02 08:57:16.691127+00	2027-01-02 08:57:16.692982+00
\.


--
-- Data for Name: follow_ups; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.follow_ups (call_id, tenant_id, join_id, run_at, created_at) FROM stdin;
\.


--
-- Data for Name: joins; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.joins (id, tenant_id, forum_id, branch_id, actor_id, forum_participant_id, monologue_id, monologue_participant_id, state) FROM stdin;
01a2d59e-13e7-7dbf-8cdf-34ad986a15ac	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	\N	01a2d59e-13e4-74fd-b63c-da7e794253a5	01a2d59e-13e7-7683-8bbd-471bd12341e5	01a2d59e-1439-71ef-ac25-30af6dcecf75	01a2d59e-1439-73f0-8814-f74f21d1dbb2	active
01a2d59e-1447-7168-bcf0-90f21f57ff35	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	01a2d59e-1445-77ba-9f65-ff6603a8977e	01a2d59e-13e4-74fd-b63c-da7e794253a5	01a2d59e-13e7-7683-8bbd-471bd12341e5	01a2d59e-1447-72c0-acc7-e63aae3c97ac	01a2d59e-1447-739a-9d4c-e88fd883be19	active
01a2d59e-147f-76a4-8d63-7e1e470a636a	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	\N	01a2d59e-147e-7610-9ef8-792a316ef078	01a2d59e-147f-75aa-a67a-65fa0d8fe4a8	01a2d59e-147f-7723-b8e9-c871cdedec0d	01a2d59e-147f-777d-a5f2-145273f7e684	active
\.


--
-- Data for Name: live_turns; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.live_turns (id, tenant_id, join_id, monologue_id, status, compaction_requested, only_compacts, run_at, worker_id, fence, steps, steps_before_retry, open_calls, ends_after_calls, failures, crashes, input_tokens, output_tokens, error, created_at, started_at, claimed_at) FROM stdin;
01a2d59e-1468-75e8-8050-3ce584d8a7a2	acme	01a2d59e-13e7-7dbf-8cdf-34ad986a15ac	01a2d59e-1439-71ef-ac25-30af6dcecf75	waiting	f	f	2027-01-02 08:57:16.648404+00	\N	2	1	0	1	f	0	0	78	1	\N	2027-01-02 08:57:16.648404+00	2027-01-02 08:57:16.649551+00	\N
\.


--
-- Data for Name: outbox; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.outbox (stage, id, tenant_id, join_id, message_id, turn_id, note, attempts, error, retry_at, created_at) FROM stdin;
\.


--
-- Data for Name: schedules; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.schedules (id, tenant_id, join_id, prompt, cron, time_zone, next_run_at, last_run_at, paused, error, created_at) FROM stdin;
01a2d59e-14ab-7bcb-a88f-249321dfc25d	globex	01a2d59e-147f-76a4-8d63-7e1e470a636a	Send the yearly statement.	0 9 1 1 *	UTC	2028-01-01 09:00:00+00	\N	f	\N	2027-01-02 08:57:16.719634+00
\.


--
-- Data for Name: settings; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.settings (singleton, stream_retention, tools_version) FROM stdin;
t	7 days	1
\.


--
-- Data for Name: subscriptions; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.subscriptions (id, name, kind, types, only_tenant_id, only_conversation_id, include_monologues, created_at) FROM stdin;
01a2d59e-13db-7e25-bc32-d98841f1908c	audit	pull	{agent.turn.completed}	\N	\N	f	2027-01-02 08:57:16.505174+00
\.


--
-- Data for Name: tool_calls; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.tool_calls (id, tenant_id, join_id, turn_id, message_id, tool_call_id, name, kind, repeatable, timeout, status, fence, attempts, due_at, claimed_until, decision, decided_by, decided_at, reason, is_error, created_at, started_at, finished_at) FROM stdin;
01a2d59e-146f-71aa-abd2-c81283c514b9	acme	01a2d59e-13e7-7dbf-8cdf-34ad986a15ac	01a2d59e-1468-75e8-8050-3ce584d8a7a2	01a2d59e-146e-75ae-82a5-777f60e0fede	demo_4	refund	sql	t	00:01:00	approval	\N	0	2127-01-03 08:57:16.655115+00	\N	pending	\N	\N	\N	\N	2027-01-02 08:57:16.655115+00	\N	\N
\.


--
-- Data for Name: tools; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.tools (name, description, input_schema, handler, approval, timeout, approval_timeout) FROM stdin;
refund	Refunds the order	{"type": "object"}	public.refund	t	\N	100 years
\.


--
-- Data for Name: unpulled_events; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.unpulled_events (subscription_id, "position", tenant_id, conversation_id, event) FROM stdin;
01a2d59e-13db-7e25-bc32-d98841f1908c	1	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	(01a2d59e-141f-723a-b040-d72670363b0f,acme,01a2d59e-13e2-7b96-8a98-87cbe9371e52,agent.turn.completed,"{""turnId"": ""01a2d59e-13fc-7cea-90c4-060f632729bc"", ""actorId"": ""01a2d59e-13e4-74fd-b63c-da7e794253a5""}","2027-01-02 08:57:16.575157+00")
01a2d59e-13db-7e25-bc32-d98841f1908c	2	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	(01a2d59e-142a-7cc1-96c8-11fa6abd6dc3,acme,01a2d59e-13e2-7b96-8a98-87cbe9371e52,agent.turn.completed,"{""turnId"": ""01a2d59e-1426-7077-b268-41e847a09b50"", ""actorId"": ""01a2d59e-13e4-74fd-b63c-da7e794253a5""}","2027-01-02 08:57:16.586845+00")
01a2d59e-13db-7e25-bc32-d98841f1908c	3	acme	01a2d59e-13e2-7b96-8a98-87cbe9371e52	(01a2d59e-1451-7b91-bfec-59e9c4699291,acme,01a2d59e-13e2-7b96-8a98-87cbe9371e52,agent.turn.completed,"{""turnId"": ""01a2d59e-1449-74e5-997e-687377ac25b7"", ""actorId"": ""01a2d59e-13e4-74fd-b63c-da7e794253a5""}","2027-01-02 08:57:16.625739+00")
01a2d59e-13db-7e25-bc32-d98841f1908c	4	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	(01a2d59e-148c-7b1b-ac26-4814bbf50fc9,globex,01a2d59e-147d-7c5a-8947-72ce857ca605,agent.turn.completed,"{""turnId"": ""01a2d59e-1486-775c-a119-020c572f46d6"", ""actorId"": ""01a2d59e-147e-7610-9ef8-792a316ef078""}","2027-01-02 08:57:16.684706+00")
01a2d59e-13db-7e25-bc32-d98841f1908c	5	globex	01a2d59e-147d-7c5a-8947-72ce857ca605	(01a2d59e-1498-78b0-9f52-596ba8b8855c,globex,01a2d59e-147d-7c5a-8947-72ce857ca605,agent.turn.completed,"{""turnId"": ""01a2d59e-1492-751f-9e82-2027d98ca881"", ""actorId"": ""01a2d59e-147e-7610-9ef8-792a316ef078""}","2027-01-02 08:57:16.696555+00")
\.


--
-- Data for Name: uptime; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.uptime (postmaster_started_at, since) FROM stdin;
2027-01-02 08:57:16.147304+00	2027-01-02 08:57:16.488012+00
\.


--
-- Data for Name: watched_forums; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.watched_forums (tenant_id, forum_id, until) FROM stdin;
\.


--
-- Data for Name: workers; Type: TABLE DATA; Schema: yoke_private; Owner: -
--

COPY yoke_private.workers (id, job_pool, hostname, pid, concurrency, listening, has_listened, started_at, seen_at, steady_since) FROM stdin;
\.


--
-- Data for Name: _private_job_queues; Type: TABLE DATA; Schema: yoke_worker; Owner: -
--

COPY yoke_worker._private_job_queues (id, queue_name, locked_at, locked_by) FROM stdin;
\.


--
-- Data for Name: _private_jobs; Type: TABLE DATA; Schema: yoke_worker; Owner: -
--

COPY yoke_worker._private_jobs (id, job_queue_id, task_id, payload, priority, run_at, attempts, max_attempts, last_error, created_at, updated_at, key, locked_at, locked_by, revision, flags) FROM stdin;
\.


--
-- Data for Name: _private_known_crontabs; Type: TABLE DATA; Schema: yoke_worker; Owner: -
--

COPY yoke_worker._private_known_crontabs (identifier, known_since, last_execution) FROM stdin;
\.


--
-- Data for Name: _private_tasks; Type: TABLE DATA; Schema: yoke_worker; Owner: -
--

COPY yoke_worker._private_tasks (id, identifier) FROM stdin;
1	ingestion
2	processor
3	egress
4	deadlines
5	trash
6	timers
7	maintenance
\.


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: yoke_worker; Owner: -
--

COPY yoke_worker.migrations (id, ts, breaking) FROM stdin;
1	2027-01-02 08:57:16.181099+00	t
2	2027-01-02 08:57:16.181099+00	f
3	2027-01-02 08:57:16.181099+00	t
4	2027-01-02 08:57:16.181099+00	f
5	2027-01-02 08:57:16.181099+00	f
6	2027-01-02 08:57:16.181099+00	f
7	2027-01-02 08:57:16.181099+00	f
8	2027-01-02 08:57:16.181099+00	f
9	2027-01-02 08:57:16.181099+00	f
10	2027-01-02 08:57:16.181099+00	f
11	2027-01-02 08:57:16.181099+00	t
12	2027-01-02 08:57:16.181099+00	f
13	2027-01-02 08:57:16.181099+00	t
14	2027-01-02 08:57:16.181099+00	t
15	2027-01-02 08:57:16.181099+00	f
16	2027-01-02 08:57:16.181099+00	t
17	2027-01-02 08:57:16.181099+00	f
18	2027-01-02 08:57:16.181099+00	f
19	2027-01-02 08:57:16.181099+00	t
\.


--
-- Name: deliveries_position_seq; Type: SEQUENCE SET; Schema: yoke_private; Owner: -
--

SELECT pg_catalog.setval('yoke_private.deliveries_position_seq', 1, false);


--
-- Name: outbox_id_seq; Type: SEQUENCE SET; Schema: yoke_private; Owner: -
--

SELECT pg_catalog.setval('yoke_private.outbox_id_seq', 17, true);


--
-- Name: unpulled_events_position_seq; Type: SEQUENCE SET; Schema: yoke_private; Owner: -
--

SELECT pg_catalog.setval('yoke_private.unpulled_events_position_seq', 5, true);


--
-- Name: job_queues_id_seq; Type: SEQUENCE SET; Schema: yoke_worker; Owner: -
--

SELECT pg_catalog.setval('yoke_worker.job_queues_id_seq', 1, false);


--
-- Name: jobs_id_seq1; Type: SEQUENCE SET; Schema: yoke_worker; Owner: -
--

SELECT pg_catalog.setval('yoke_worker.jobs_id_seq1', 4, true);


--
-- Name: tasks_id_seq; Type: SEQUENCE SET; Schema: yoke_worker; Owner: -
--

SELECT pg_catalog.setval('yoke_worker.tasks_id_seq', 11, true);


--
-- Name: actor_instances actor_instances_actor_id_tenant_id_key; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.actor_instances
    ADD CONSTRAINT actor_instances_actor_id_tenant_id_key UNIQUE (actor_id, tenant_id);


--
-- Name: actor_instances actor_instances_name_tenant_id_key; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.actor_instances
    ADD CONSTRAINT actor_instances_name_tenant_id_key UNIQUE (name, tenant_id);


--
-- Name: actor_instances actor_instances_pkey; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.actor_instances
    ADD CONSTRAINT actor_instances_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: actors actors_pkey; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.actors
    ADD CONSTRAINT actors_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: blobs blobs_pkey; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: blobs blobs_storage_key_tenant_id_key; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.blobs
    ADD CONSTRAINT blobs_storage_key_tenant_id_key UNIQUE (storage_key, tenant_id);


--
-- Name: branches branches_conversation_id_id_tenant_id_key; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.branches
    ADD CONSTRAINT branches_conversation_id_id_tenant_id_key UNIQUE (conversation_id, id, tenant_id);


--
-- Name: branches branches_pkey; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.branches
    ADD CONSTRAINT branches_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: conversations conversations_pkey; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: message_relations message_relations_message_id_relation_type_target_message_i_key; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.message_relations
    ADD CONSTRAINT message_relations_message_id_relation_type_target_message_i_key UNIQUE (message_id, relation_type, target_message_id, tenant_id);


--
-- Name: message_relations message_relations_pkey; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.message_relations
    ADD CONSTRAINT message_relations_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: messages messages_conversation_id_seq_tenant_id_key; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.messages
    ADD CONSTRAINT messages_conversation_id_seq_tenant_id_key UNIQUE (conversation_id, seq, tenant_id);


--
-- Name: messages messages_pkey; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (name);


--
-- Name: participants participants_conversation_id_id_tenant_id_key; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.participants
    ADD CONSTRAINT participants_conversation_id_id_tenant_id_key UNIQUE (conversation_id, id, tenant_id);


--
-- Name: participants participants_pkey; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.participants
    ADD CONSTRAINT participants_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: stream stream_pkey; Type: CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.stream
    ADD CONSTRAINT stream_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: access_rules access_rules_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.access_rules
    ADD CONSTRAINT access_rules_pkey PRIMARY KEY (object);


--
-- Name: actor_tokens actor_tokens_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.actor_tokens
    ADD CONSTRAINT actor_tokens_pkey PRIMARY KEY (secret_hash, tenant_id);


--
-- Name: api_keys api_keys_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: api_keys api_keys_secret_hash_tenant_id_key; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.api_keys
    ADD CONSTRAINT api_keys_secret_hash_tenant_id_key UNIQUE (secret_hash, tenant_id);


--
-- Name: blob_trash blob_trash_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.blob_trash
    ADD CONSTRAINT blob_trash_pkey PRIMARY KEY (path);


--
-- Name: blob_uses blob_uses_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.blob_uses
    ADD CONSTRAINT blob_uses_pkey PRIMARY KEY (message_id, blob_id, tenant_id);


--
-- Name: bridge_messages bridge_messages_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.bridge_messages
    ADD CONSTRAINT bridge_messages_pkey PRIMARY KEY (external_id, bridge, tenant_id);


--
-- Name: bridge_threads bridge_threads_conversation_id_tenant_id_key; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.bridge_threads
    ADD CONSTRAINT bridge_threads_conversation_id_tenant_id_key UNIQUE (conversation_id, tenant_id);


--
-- Name: bridge_threads bridge_threads_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.bridge_threads
    ADD CONSTRAINT bridge_threads_pkey PRIMARY KEY (external_id, bridge, tenant_id);


--
-- Name: bridge_users bridge_users_actor_id_tenant_id_key; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.bridge_users
    ADD CONSTRAINT bridge_users_actor_id_tenant_id_key UNIQUE (actor_id, tenant_id);


--
-- Name: bridge_users bridge_users_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.bridge_users
    ADD CONSTRAINT bridge_users_pkey PRIMARY KEY (external_id, bridge, tenant_id);


--
-- Name: client_msg_ids client_msg_ids_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.client_msg_ids
    ADD CONSTRAINT client_msg_ids_pkey PRIMARY KEY (conversation_id, author, client_msg_id, tenant_id);


--
-- Name: daily_usage daily_usage_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.daily_usage
    ADD CONSTRAINT daily_usage_pkey PRIMARY KEY (actor_id, day, tenant_id);


--
-- Name: deliveries deliveries_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: draft_chunks draft_chunks_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.draft_chunks
    ADD CONSTRAINT draft_chunks_pkey PRIMARY KEY (turn_id, "position", tenant_id);


--
-- Name: early_events early_events_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.early_events
    ADD CONSTRAINT early_events_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: ended_turns ended_turns_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.ended_turns
    ADD CONSTRAINT ended_turns_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: follow_ups follow_ups_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.follow_ups
    ADD CONSTRAINT follow_ups_pkey PRIMARY KEY (call_id, tenant_id);


--
-- Name: joins joins_monologue_id_tenant_id_key; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.joins
    ADD CONSTRAINT joins_monologue_id_tenant_id_key UNIQUE (monologue_id, tenant_id);


--
-- Name: joins joins_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.joins
    ADD CONSTRAINT joins_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: live_turns live_turns_monologue_id_tenant_id_key; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.live_turns
    ADD CONSTRAINT live_turns_monologue_id_tenant_id_key UNIQUE (monologue_id, tenant_id);


--
-- Name: live_turns live_turns_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.live_turns
    ADD CONSTRAINT live_turns_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: outbox outbox_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (stage, id, tenant_id);


--
-- Name: schedules schedules_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: settings settings_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (singleton);


--
-- Name: subscriptions subscriptions_name_key; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.subscriptions
    ADD CONSTRAINT subscriptions_name_key UNIQUE (name);


--
-- Name: subscriptions subscriptions_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (id);


--
-- Name: tool_calls tool_calls_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.tool_calls
    ADD CONSTRAINT tool_calls_pkey PRIMARY KEY (id, tenant_id);


--
-- Name: tools tools_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.tools
    ADD CONSTRAINT tools_pkey PRIMARY KEY (name);


--
-- Name: unpulled_events unpulled_events_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.unpulled_events
    ADD CONSTRAINT unpulled_events_pkey PRIMARY KEY (subscription_id, "position", tenant_id);


--
-- Name: uptime uptime_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.uptime
    ADD CONSTRAINT uptime_pkey PRIMARY KEY (postmaster_started_at);


--
-- Name: watched_forums watched_forums_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.watched_forums
    ADD CONSTRAINT watched_forums_pkey PRIMARY KEY (forum_id, until, tenant_id);


--
-- Name: workers workers_pkey; Type: CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);


--
-- Name: _private_job_queues job_queues_pkey1; Type: CONSTRAINT; Schema: yoke_worker; Owner: -
--

ALTER TABLE ONLY yoke_worker._private_job_queues
    ADD CONSTRAINT job_queues_pkey1 PRIMARY KEY (id);


--
-- Name: _private_job_queues job_queues_queue_name_key; Type: CONSTRAINT; Schema: yoke_worker; Owner: -
--

ALTER TABLE ONLY yoke_worker._private_job_queues
    ADD CONSTRAINT job_queues_queue_name_key UNIQUE (queue_name);


--
-- Name: _private_jobs jobs_key_key1; Type: CONSTRAINT; Schema: yoke_worker; Owner: -
--

ALTER TABLE ONLY yoke_worker._private_jobs
    ADD CONSTRAINT jobs_key_key1 UNIQUE (key);


--
-- Name: _private_jobs jobs_pkey1; Type: CONSTRAINT; Schema: yoke_worker; Owner: -
--

ALTER TABLE ONLY yoke_worker._private_jobs
    ADD CONSTRAINT jobs_pkey1 PRIMARY KEY (id);


--
-- Name: _private_known_crontabs known_crontabs_pkey; Type: CONSTRAINT; Schema: yoke_worker; Owner: -
--

ALTER TABLE ONLY yoke_worker._private_known_crontabs
    ADD CONSTRAINT known_crontabs_pkey PRIMARY KEY (identifier);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: yoke_worker; Owner: -
--

ALTER TABLE ONLY yoke_worker.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (id);


--
-- Name: _private_tasks tasks_identifier_key; Type: CONSTRAINT; Schema: yoke_worker; Owner: -
--

ALTER TABLE ONLY yoke_worker._private_tasks
    ADD CONSTRAINT tasks_identifier_key UNIQUE (identifier);


--
-- Name: _private_tasks tasks_pkey; Type: CONSTRAINT; Schema: yoke_worker; Owner: -
--

ALTER TABLE ONLY yoke_worker._private_tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);


--
-- Name: actor_instances_tenant; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX actor_instances_tenant ON yoke.actor_instances USING btree (tenant_id, id) WHERE (id IS NOT NULL);


--
-- Name: actors_key; Type: INDEX; Schema: yoke; Owner: -
--

CREATE UNIQUE INDEX actors_key ON yoke.actors USING btree (tenant_id, key) WHERE (key IS NOT NULL);


--
-- Name: branches_fork; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX branches_fork ON yoke.branches USING btree (forked_from_message_id);


--
-- Name: conversations_forums; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX conversations_forums ON yoke.conversations USING btree (tenant_id, id) WHERE (join_id IS NULL);


--
-- Name: conversations_key; Type: INDEX; Schema: yoke; Owner: -
--

CREATE UNIQUE INDEX conversations_key ON yoke.conversations USING btree (key, tenant_id) WHERE (key IS NOT NULL);


--
-- Name: conversations_monologues; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX conversations_monologues ON yoke.conversations USING btree (join_id, generation) WHERE (join_id IS NOT NULL);


--
-- Name: message_relations_target; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX message_relations_target ON yoke.message_relations USING btree (target_message_id);


--
-- Name: messages_author_key; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX messages_author_key ON yoke.messages USING btree (author_participant_id, conversation_id, tenant_id) WHERE (author_participant_id IS NOT NULL);


--
-- Name: messages_awaiting_turn; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX messages_awaiting_turn ON yoke.messages USING btree (COALESCE(turn_id, conversation_id)) WHERE ((gate = 'answer'::text) AND (turn_id IS NULL));


--
-- Name: messages_branch_key; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX messages_branch_key ON yoke.messages USING btree (branch_id, conversation_id, tenant_id) WHERE (branch_id IS NOT NULL);


--
-- Name: messages_copies; Type: INDEX; Schema: yoke; Owner: -
--

CREATE UNIQUE INDEX messages_copies ON yoke.messages USING btree (source_message_id, conversation_id, tenant_id) WHERE (source_message_id IS NOT NULL);


--
-- Name: messages_on_branch; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX messages_on_branch ON yoke.messages USING btree (branch_id, seq) WHERE (branch_id IS NOT NULL);


--
-- Name: messages_search; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX messages_search ON yoke.messages USING gin (yoke_private.search_words(body), (ARRAY[conversation_id]), (ARRAY[tenant_id])) WITH (gin_pending_list_limit='512') WHERE (NOT in_monologue);


--
-- Name: participants_active; Type: INDEX; Schema: yoke; Owner: -
--

CREATE UNIQUE INDEX participants_active ON yoke.participants USING btree (actor_id, conversation_id, tenant_id) WHERE (left_at IS NULL);


--
-- Name: participants_actor; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX participants_actor ON yoke.participants USING btree (actor_id, conversation_id);


--
-- Name: stream_conversation; Type: INDEX; Schema: yoke; Owner: -
--

CREATE INDEX stream_conversation ON yoke.stream USING btree (conversation_id);


--
-- Name: actor_tokens_actor; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX actor_tokens_actor ON yoke_private.actor_tokens USING btree (actor_id);


--
-- Name: actor_tokens_key; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX actor_tokens_key ON yoke_private.actor_tokens USING btree (key_id, expires_at);


--
-- Name: api_keys_tenant; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX api_keys_tenant ON yoke_private.api_keys USING btree (tenant_id, id);


--
-- Name: blob_trash_due; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX blob_trash_due ON yoke_private.blob_trash USING btree (due_at);


--
-- Name: blob_uses_blob; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX blob_uses_blob ON yoke_private.blob_uses USING btree (blob_id, conversation_id);


--
-- Name: bridge_messages_message; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX bridge_messages_message ON yoke_private.bridge_messages USING btree (message_id);


--
-- Name: deliveries_due; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX deliveries_due ON yoke_private.deliveries USING btree (subscription_id, run_at) WHERE ((status = 'pending'::text) AND (run_at IS NOT NULL));


--
-- Name: deliveries_failed; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX deliveries_failed ON yoke_private.deliveries USING btree (tenant_id, id) WHERE (status = 'failed'::text);


--
-- Name: deliveries_finished; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX deliveries_finished ON yoke_private.deliveries USING btree (status, finished_at) WHERE (finished_at IS NOT NULL);


--
-- Name: deliveries_lane; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX deliveries_lane ON yoke_private.deliveries USING btree (subscription_id, conversation_id, "position") WHERE (finished_at IS NULL);


--
-- Name: deliveries_message; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX deliveries_message ON yoke_private.deliveries USING btree (conversation_id, message_id);


--
-- Name: deliveries_sending; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX deliveries_sending ON yoke_private.deliveries USING btree (run_at) WHERE (status = 'sending'::text);


--
-- Name: early_events_expiry; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX early_events_expiry ON yoke_private.early_events USING btree (expires_at);


--
-- Name: early_events_message; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX early_events_message ON yoke_private.early_events USING btree (external_id);


--
-- Name: early_events_thread; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX early_events_thread ON yoke_private.early_events USING btree (thread) WHERE (thread IS NOT NULL);


--
-- Name: ended_turns_failed; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX ended_turns_failed ON yoke_private.ended_turns USING btree (finished_at) WHERE (status = 'failed'::text);


--
-- Name: ended_turns_join; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX ended_turns_join ON yoke_private.ended_turns USING btree (join_id, id);


--
-- Name: ended_turns_stopped; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX ended_turns_stopped ON yoke_private.ended_turns USING btree (tenant_id, status, id) WHERE (status <> 'done'::text);


--
-- Name: follow_ups_recent; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX follow_ups_recent ON yoke_private.follow_ups USING btree (join_id, created_at);


--
-- Name: joins_forum; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX joins_forum ON yoke_private.joins USING btree (forum_id);


--
-- Name: joins_timeline; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX joins_timeline ON yoke_private.joins USING btree (COALESCE(branch_id, forum_id));


--
-- Name: live_turns_queued; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX live_turns_queued ON yoke_private.live_turns USING btree (tenant_id, run_at) WHERE (status = 'queued'::text);


--
-- Name: live_turns_running; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX live_turns_running ON yoke_private.live_turns USING btree (worker_id) WHERE (status = 'running'::text);


--
-- Name: live_turns_suspect; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX live_turns_suspect ON yoke_private.live_turns USING btree (crashes) WHERE (crashes >= 3);


--
-- Name: outbox_set_aside; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX outbox_set_aside ON yoke_private.outbox USING btree (retry_at) WHERE (retry_at IS NOT NULL);


--
-- Name: schedules_due; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX schedules_due ON yoke_private.schedules USING btree (next_run_at) WHERE ((NOT paused) AND (error IS NULL));


--
-- Name: schedules_join; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX schedules_join ON yoke_private.schedules USING btree (join_id);


--
-- Name: subscriptions_scope; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX subscriptions_scope ON yoke_private.subscriptions USING btree (COALESCE((only_conversation_id)::text, only_tenant_id, ''::text));


--
-- Name: tool_calls_approvals; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX tool_calls_approvals ON yoke_private.tool_calls USING btree (decision, tenant_id, id) WHERE (decision IS NOT NULL);


--
-- Name: tool_calls_claimable; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX tool_calls_claimable ON yoke_private.tool_calls USING btree (name, id) WHERE ((kind = 'external'::text) AND (status = ANY (ARRAY['ready'::text, 'running'::text])));


--
-- Name: tool_calls_due; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX tool_calls_due ON yoke_private.tool_calls USING btree (due_at) WHERE (due_at IS NOT NULL);


--
-- Name: tool_calls_join; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX tool_calls_join ON yoke_private.tool_calls USING btree (join_id, id);


--
-- Name: tool_calls_join_approvals; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX tool_calls_join_approvals ON yoke_private.tool_calls USING btree (join_id, decision, id) WHERE (decision IS NOT NULL);


--
-- Name: tool_calls_message; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX tool_calls_message ON yoke_private.tool_calls USING btree (message_id);


--
-- Name: tool_calls_turn; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX tool_calls_turn ON yoke_private.tool_calls USING btree (turn_id);


--
-- Name: unpulled_events_lane; Type: INDEX; Schema: yoke_private; Owner: -
--

CREATE INDEX unpulled_events_lane ON yoke_private.unpulled_events USING btree (conversation_id, subscription_id, "position");


--
-- Name: jobs_main_index; Type: INDEX; Schema: yoke_worker; Owner: -
--

CREATE INDEX jobs_main_index ON yoke_worker._private_jobs USING btree (priority, run_at) INCLUDE (id, task_id, job_queue_id) WHERE (is_available = true);


--
-- Name: jobs_no_queue_index; Type: INDEX; Schema: yoke_worker; Owner: -
--

CREATE INDEX jobs_no_queue_index ON yoke_worker._private_jobs USING btree (priority, run_at) INCLUDE (id, task_id) WHERE ((is_available = true) AND (job_queue_id IS NULL));


--
-- Name: stream announce; Type: TRIGGER; Schema: yoke; Owner: -
--

CREATE TRIGGER announce AFTER INSERT ON yoke.stream REFERENCING NEW TABLE AS events FOR EACH STATEMENT EXECUTE FUNCTION yoke_private.announce();


--
-- Name: blobs blob_trash_follow; Type: TRIGGER; Schema: yoke; Owner: -
--

CREATE TRIGGER blob_trash_follow AFTER INSERT OR DELETE ON yoke.blobs FOR EACH ROW EXECUTE FUNCTION yoke_private.blob_trash_follow();


--
-- Name: stream fan_out; Type: TRIGGER; Schema: yoke; Owner: -
--

CREATE TRIGGER fan_out AFTER INSERT ON yoke.stream REFERENCING NEW TABLE AS events FOR EACH STATEMENT EXECUTE FUNCTION yoke_private.fan_out();


--
-- Name: actor_instances actor_instances_actor_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.actor_instances
    ADD CONSTRAINT actor_instances_actor_id_tenant_id_fkey FOREIGN KEY (actor_id, tenant_id) REFERENCES yoke.actors(id, tenant_id) ON DELETE CASCADE;


--
-- Name: branches branches_conversation_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.branches
    ADD CONSTRAINT branches_conversation_id_tenant_id_fkey FOREIGN KEY (conversation_id, tenant_id) REFERENCES yoke.conversations(id, tenant_id) ON DELETE CASCADE;


--
-- Name: branches branches_forked_from_message_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.branches
    ADD CONSTRAINT branches_forked_from_message_id_tenant_id_fkey FOREIGN KEY (forked_from_message_id, tenant_id) REFERENCES yoke.messages(id, tenant_id) ON DELETE CASCADE;


--
-- Name: message_relations message_relations_message_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.message_relations
    ADD CONSTRAINT message_relations_message_id_tenant_id_fkey FOREIGN KEY (message_id, tenant_id) REFERENCES yoke.messages(id, tenant_id) ON DELETE CASCADE;


--
-- Name: message_relations message_relations_target_message_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.message_relations
    ADD CONSTRAINT message_relations_target_message_id_tenant_id_fkey FOREIGN KEY (target_message_id, tenant_id) REFERENCES yoke.messages(id, tenant_id) ON DELETE CASCADE;


--
-- Name: messages messages_conversation_id_author_participant_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.messages
    ADD CONSTRAINT messages_conversation_id_author_participant_id_tenant_id_fkey FOREIGN KEY (conversation_id, author_participant_id, tenant_id) REFERENCES yoke.participants(conversation_id, id, tenant_id);


--
-- Name: messages messages_conversation_id_branch_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.messages
    ADD CONSTRAINT messages_conversation_id_branch_id_tenant_id_fkey FOREIGN KEY (conversation_id, branch_id, tenant_id) REFERENCES yoke.branches(conversation_id, id, tenant_id);


--
-- Name: messages messages_conversation_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.messages
    ADD CONSTRAINT messages_conversation_id_tenant_id_fkey FOREIGN KEY (conversation_id, tenant_id) REFERENCES yoke.conversations(id, tenant_id) ON DELETE CASCADE;


--
-- Name: participants participants_actor_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.participants
    ADD CONSTRAINT participants_actor_id_tenant_id_fkey FOREIGN KEY (actor_id, tenant_id) REFERENCES yoke.actors(id, tenant_id);


--
-- Name: participants participants_conversation_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke; Owner: -
--

ALTER TABLE ONLY yoke.participants
    ADD CONSTRAINT participants_conversation_id_tenant_id_fkey FOREIGN KEY (conversation_id, tenant_id) REFERENCES yoke.conversations(id, tenant_id) ON DELETE CASCADE;


--
-- Name: actor_tokens actor_tokens_actor_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.actor_tokens
    ADD CONSTRAINT actor_tokens_actor_id_tenant_id_fkey FOREIGN KEY (actor_id, tenant_id) REFERENCES yoke.actors(id, tenant_id) ON DELETE CASCADE;


--
-- Name: actor_tokens actor_tokens_key_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.actor_tokens
    ADD CONSTRAINT actor_tokens_key_id_tenant_id_fkey FOREIGN KEY (key_id, tenant_id) REFERENCES yoke_private.api_keys(id, tenant_id) ON DELETE CASCADE;


--
-- Name: blob_uses blob_uses_blob_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.blob_uses
    ADD CONSTRAINT blob_uses_blob_id_tenant_id_fkey FOREIGN KEY (blob_id, tenant_id) REFERENCES yoke.blobs(id, tenant_id) ON DELETE CASCADE;


--
-- Name: blob_uses blob_uses_message_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.blob_uses
    ADD CONSTRAINT blob_uses_message_id_tenant_id_fkey FOREIGN KEY (message_id, tenant_id) REFERENCES yoke.messages(id, tenant_id) ON DELETE CASCADE;


--
-- Name: bridge_messages bridge_messages_message_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.bridge_messages
    ADD CONSTRAINT bridge_messages_message_id_tenant_id_fkey FOREIGN KEY (message_id, tenant_id) REFERENCES yoke.messages(id, tenant_id) ON DELETE CASCADE;


--
-- Name: bridge_threads bridge_threads_conversation_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.bridge_threads
    ADD CONSTRAINT bridge_threads_conversation_id_tenant_id_fkey FOREIGN KEY (conversation_id, tenant_id) REFERENCES yoke.conversations(id, tenant_id) ON DELETE CASCADE;


--
-- Name: bridge_users bridge_users_actor_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.bridge_users
    ADD CONSTRAINT bridge_users_actor_id_tenant_id_fkey FOREIGN KEY (actor_id, tenant_id) REFERENCES yoke.actors(id, tenant_id) ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED;


--
-- Name: client_msg_ids client_msg_ids_conversation_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.client_msg_ids
    ADD CONSTRAINT client_msg_ids_conversation_id_tenant_id_fkey FOREIGN KEY (conversation_id, tenant_id) REFERENCES yoke.conversations(id, tenant_id) ON DELETE CASCADE;


--
-- Name: follow_ups follow_ups_call_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.follow_ups
    ADD CONSTRAINT follow_ups_call_id_tenant_id_fkey FOREIGN KEY (call_id, tenant_id) REFERENCES yoke_private.tool_calls(id, tenant_id) ON DELETE CASCADE;


--
-- Name: joins joins_forum_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.joins
    ADD CONSTRAINT joins_forum_id_tenant_id_fkey FOREIGN KEY (forum_id, tenant_id) REFERENCES yoke.conversations(id, tenant_id) ON DELETE CASCADE;


--
-- Name: schedules schedules_join_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.schedules
    ADD CONSTRAINT schedules_join_id_tenant_id_fkey FOREIGN KEY (join_id, tenant_id) REFERENCES yoke_private.joins(id, tenant_id) ON DELETE CASCADE;


--
-- Name: tool_calls tool_calls_message_id_tenant_id_fkey; Type: FK CONSTRAINT; Schema: yoke_private; Owner: -
--

ALTER TABLE ONLY yoke_private.tool_calls
    ADD CONSTRAINT tool_calls_message_id_tenant_id_fkey FOREIGN KEY (message_id, tenant_id) REFERENCES yoke.messages(id, tenant_id) ON DELETE CASCADE;


--
-- Name: actors; Type: ROW SECURITY; Schema: yoke; Owner: -
--

ALTER TABLE yoke.actors ENABLE ROW LEVEL SECURITY;

--
-- Name: blobs; Type: ROW SECURITY; Schema: yoke; Owner: -
--

ALTER TABLE yoke.blobs ENABLE ROW LEVEL SECURITY;

--
-- Name: branches; Type: ROW SECURITY; Schema: yoke; Owner: -
--

ALTER TABLE yoke.branches ENABLE ROW LEVEL SECURITY;

--
-- Name: conversations; Type: ROW SECURITY; Schema: yoke; Owner: -
--

ALTER TABLE yoke.conversations ENABLE ROW LEVEL SECURITY;

--
-- Name: message_relations; Type: ROW SECURITY; Schema: yoke; Owner: -
--

ALTER TABLE yoke.message_relations ENABLE ROW LEVEL SECURITY;

--
-- Name: messages; Type: ROW SECURITY; Schema: yoke; Owner: -
--

ALTER TABLE yoke.messages ENABLE ROW LEVEL SECURITY;

--
-- Name: participants; Type: ROW SECURITY; Schema: yoke; Owner: -
--

ALTER TABLE yoke.participants ENABLE ROW LEVEL SECURITY;

--
-- Name: actors visible; Type: POLICY; Schema: yoke; Owner: -
--

CREATE POLICY visible ON yoke.actors FOR SELECT USING ((( SELECT (has_function_privilege(('yoke_private.app_level()'::regprocedure)::oid, 'execute'::text) AND (current_setting('yoke.level'::text, true) IS DISTINCT FROM 'member'::text))) OR (EXISTS ( SELECT
   FROM yoke.participants p
  WHERE (p.actor_id = actors.id)))));


--
-- Name: blobs visible; Type: POLICY; Schema: yoke; Owner: -
--

CREATE POLICY visible ON yoke.blobs FOR SELECT USING ((( SELECT (has_function_privilege(('yoke_private.app_level()'::regprocedure)::oid, 'execute'::text) AND (current_setting('yoke.level'::text, true) IS DISTINCT FROM 'member'::text))) OR yoke_private.member_sees_blob(id)));


--
-- Name: branches visible; Type: POLICY; Schema: yoke; Owner: -
--

CREATE POLICY visible ON yoke.branches FOR SELECT USING ((( SELECT (has_function_privilege(('yoke_private.app_level()'::regprocedure)::oid, 'execute'::text) AND (current_setting('yoke.level'::text, true) IS DISTINCT FROM 'member'::text))) OR (conversation_id IN ( SELECT yoke_private.member_conversations() AS member_conversations))));


--
-- Name: conversations visible; Type: POLICY; Schema: yoke; Owner: -
--

CREATE POLICY visible ON yoke.conversations FOR SELECT USING ((( SELECT (has_function_privilege(('yoke_private.app_level()'::regprocedure)::oid, 'execute'::text) AND (current_setting('yoke.level'::text, true) IS DISTINCT FROM 'member'::text))) OR (id IN ( SELECT yoke_private.member_conversations() AS member_conversations))));


--
-- Name: message_relations visible; Type: POLICY; Schema: yoke; Owner: -
--

CREATE POLICY visible ON yoke.message_relations FOR SELECT USING ((( SELECT (has_function_privilege(('yoke_private.app_level()'::regprocedure)::oid, 'execute'::text) AND (current_setting('yoke.level'::text, true) IS DISTINCT FROM 'member'::text))) OR (EXISTS ( SELECT
   FROM yoke.messages m
  WHERE (m.id = message_relations.message_id)))));


--
-- Name: messages visible; Type: POLICY; Schema: yoke; Owner: -
--

CREATE POLICY visible ON yoke.messages FOR SELECT USING ((( SELECT (has_function_privilege(('yoke_private.app_level()'::regprocedure)::oid, 'execute'::text) AND (current_setting('yoke.level'::text, true) IS DISTINCT FROM 'member'::text))) OR (conversation_id IN ( SELECT yoke_private.member_conversations() AS member_conversations))));


--
-- Name: participants visible; Type: POLICY; Schema: yoke; Owner: -
--

CREATE POLICY visible ON yoke.participants FOR SELECT USING ((( SELECT (has_function_privilege(('yoke_private.app_level()'::regprocedure)::oid, 'execute'::text) AND (current_setting('yoke.level'::text, true) IS DISTINCT FROM 'member'::text))) OR (conversation_id IN ( SELECT yoke_private.member_conversations() AS member_conversations))));


--
-- Name: _private_job_queues; Type: ROW SECURITY; Schema: yoke_worker; Owner: -
--

ALTER TABLE yoke_worker._private_job_queues ENABLE ROW LEVEL SECURITY;

--
-- Name: _private_jobs; Type: ROW SECURITY; Schema: yoke_worker; Owner: -
--

ALTER TABLE yoke_worker._private_jobs ENABLE ROW LEVEL SECURITY;

--
-- Name: _private_known_crontabs; Type: ROW SECURITY; Schema: yoke_worker; Owner: -
--

ALTER TABLE yoke_worker._private_known_crontabs ENABLE ROW LEVEL SECURITY;

--
-- Name: _private_tasks; Type: ROW SECURITY; Schema: yoke_worker; Owner: -
--

ALTER TABLE yoke_worker._private_tasks ENABLE ROW LEVEL SECURITY;

--
-- Name: FUNCTION refund(input jsonb, context jsonb); Type: ACL; Schema: public; Owner: -
--

REVOKE ALL ON FUNCTION public.refund(input jsonb, context jsonb) FROM PUBLIC;


--
-- Name: FUNCTION access_confine(tenant_id text, actor_id uuid, function_name text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.access_confine(tenant_id text, actor_id uuid, function_name text) FROM PUBLIC;


--
-- Name: FUNCTION access_grant(role text, level text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.access_grant(role text, level text) FROM PUBLIC;


--
-- Name: FUNCTION access_revoke(role text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.access_revoke(role text) FROM PUBLIC;


--
-- Name: FUNCTION agent_compact(tenant_id text, conversation_id uuid, actor_id uuid, branch_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.agent_compact(tenant_id text, conversation_id uuid, actor_id uuid, branch_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION new_id(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.new_id() FROM PUBLIC;


--
-- Name: FUNCTION agent_create(tenant_id text, name text, config jsonb); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.agent_create(tenant_id text, name text, config jsonb) FROM PUBLIC;


--
-- Name: FUNCTION agent_list(tenant_id text, after_id uuid, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.agent_list(tenant_id text, after_id uuid, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION agent_list_monologues(tenant_id text, conversation_id uuid, before_id uuid, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.agent_list_monologues(tenant_id text, conversation_id uuid, before_id uuid, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION agent_list_schedules(tenant_id text, conversation_id uuid, after_id uuid, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.agent_list_schedules(tenant_id text, conversation_id uuid, after_id uuid, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION agent_pause(tenant_id text, conversation_id uuid, actor_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.agent_pause(tenant_id text, conversation_id uuid, actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION agent_resume(tenant_id text, conversation_id uuid, actor_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.agent_resume(tenant_id text, conversation_id uuid, actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION agent_schedule(tenant_id text, conversation_id uuid, actor_id uuid, prompt text, run_at timestamp with time zone, cron text, time_zone text, branch_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.agent_schedule(tenant_id text, conversation_id uuid, actor_id uuid, prompt text, run_at timestamp with time zone, cron text, time_zone text, branch_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION agent_unschedule(tenant_id text, schedule_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.agent_unschedule(tenant_id text, schedule_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION blob_get(tenant_id text, blob_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.blob_get(tenant_id text, blob_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION blob_path(tenant_id text, storage_key text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.blob_path(tenant_id text, storage_key text) FROM PUBLIC;


--
-- Name: FUNCTION blob_register(tenant_id text, mime_type text, size_bytes bigint, sha256 text, storage_key text, filename text, width integer, height integer, duration_ms integer, metadata jsonb, uploader_actor_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.blob_register(tenant_id text, mime_type text, size_bytes bigint, sha256 text, storage_key text, filename text, width integer, height integer, duration_ms integer, metadata jsonb, uploader_actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION bridge_lookup(tenant_id text, bridge text, thread text, id text, OUT conversation_id uuid, OUT message_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.bridge_lookup(tenant_id text, bridge text, thread text, id text, OUT conversation_id uuid, OUT message_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION bridge_receive(tenant_id text, bridge text, event jsonb); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.bridge_receive(tenant_id text, bridge text, event jsonb) FROM PUBLIC;


--
-- Name: FUNCTION conversation_add_participant(tenant_id text, conversation_id uuid, actor_id uuid, metadata jsonb); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_add_participant(tenant_id text, conversation_id uuid, actor_id uuid, metadata jsonb) FROM PUBLIC;


--
-- Name: FUNCTION conversation_create(tenant_id text, metadata jsonb, key text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_create(tenant_id text, metadata jsonb, key text) FROM PUBLIC;


--
-- Name: FUNCTION conversation_create_actor(tenant_id text, metadata jsonb, key text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_create_actor(tenant_id text, metadata jsonb, key text) FROM PUBLIC;


--
-- Name: FUNCTION conversation_create_branch(tenant_id text, conversation_id uuid, forked_from_message_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_create_branch(tenant_id text, conversation_id uuid, forked_from_message_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION conversation_delete(tenant_id text, conversation_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_delete(tenant_id text, conversation_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION conversation_erase_message(tenant_id text, message_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_erase_message(tenant_id text, message_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION conversation_get(tenant_id text, conversation_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_get(tenant_id text, conversation_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION conversation_get_message(tenant_id text, message_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_get_message(tenant_id text, message_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION conversation_leave_participant(tenant_id text, participant_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_leave_participant(tenant_id text, participant_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION conversation_list(tenant_id text, actor_id uuid, key text, before_id uuid, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_list(tenant_id text, actor_id uuid, key text, before_id uuid, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION conversation_list_branches(tenant_id text, conversation_id uuid, after_id uuid, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_list_branches(tenant_id text, conversation_id uuid, after_id uuid, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION conversation_list_messages(tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid, after_seq bigint, before_seq bigint, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_list_messages(tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid, after_seq bigint, before_seq bigint, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION conversation_list_participants(tenant_id text, conversation_id uuid, include_left boolean); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_list_participants(tenant_id text, conversation_id uuid, include_left boolean) FROM PUBLIC;


--
-- Name: FUNCTION conversation_poll_activity(watches jsonb); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_poll_activity(watches jsonb) FROM PUBLIC;


--
-- Name: FUNCTION conversation_poll_messages(reads jsonb, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_poll_messages(reads jsonb, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION conversation_post_message(tenant_id text, conversation_id uuid, author_participant_id uuid, body jsonb, type text, relations jsonb, branch_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_post_message(tenant_id text, conversation_id uuid, author_participant_id uuid, body jsonb, type text, relations jsonb, branch_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION conversation_post_messages(posts jsonb, wait boolean); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_post_messages(posts jsonb, wait boolean) FROM PUBLIC;


--
-- Name: FUNCTION conversation_reply_progress(tenant_id text, conversation_id uuid, message_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_reply_progress(tenant_id text, conversation_id uuid, message_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION conversation_roster(tenant_id text, conversation_id uuid, include_left boolean, actor_id uuid, after_id uuid, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_roster(tenant_id text, conversation_id uuid, include_left boolean, actor_id uuid, after_id uuid, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION conversation_search(tenant_id text, viewer_actor_id uuid, query text, conversation_id uuid, branch_id uuid, before_message_id uuid, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_search(tenant_id text, viewer_actor_id uuid, query text, conversation_id uuid, branch_id uuid, before_message_id uuid, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION conversation_transcript(tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid, after_seq bigint, before_seq bigint, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_transcript(tenant_id text, conversation_id uuid, viewer_actor_id uuid, branch_id uuid, after_seq bigint, before_seq bigint, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION conversation_update_actor(tenant_id text, actor_id uuid, metadata jsonb); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.conversation_update_actor(tenant_id text, actor_id uuid, metadata jsonb) FROM PUBLIC;


--
-- Name: FUNCTION delivery_list(tenant_id text, conversation_id uuid, before_id uuid, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.delivery_list(tenant_id text, conversation_id uuid, before_id uuid, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION delivery_retry(tenant_id text, delivery_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.delivery_retry(tenant_id text, delivery_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION key_authenticate(hashes bytea[]); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.key_authenticate(hashes bytea[]) FROM PUBLIC;


--
-- Name: FUNCTION key_create(tenant_id text, name text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.key_create(tenant_id text, name text) FROM PUBLIC;


--
-- Name: FUNCTION key_list(tenant_id text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.key_list(tenant_id text) FROM PUBLIC;


--
-- Name: FUNCTION key_mint_token(tenant_id text, key_id uuid, actor_id uuid, lifetime interval); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.key_mint_token(tenant_id text, key_id uuid, actor_id uuid, lifetime interval) FROM PUBLIC;


--
-- Name: FUNCTION key_revoke(tenant_id text, key_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.key_revoke(tenant_id text, key_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION set_aside_discard(tenant_id text, id bigint); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.set_aside_discard(tenant_id text, id bigint) FROM PUBLIC;


--
-- Name: FUNCTION set_aside_list(tenant_id text, after_id bigint, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.set_aside_list(tenant_id text, after_id bigint, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION set_aside_retry(tenant_id text, id bigint); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.set_aside_retry(tenant_id text, id bigint) FROM PUBLIC;


--
-- Name: FUNCTION stream_pull(name text, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.stream_pull(name text, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION stream_set_retention(retention interval); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.stream_set_retention(retention interval) FROM PUBLIC;


--
-- Name: FUNCTION stream_subscribe(name text, types text[], tenant_id text, conversation_id uuid, include_monologues boolean); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.stream_subscribe(name text, types text[], tenant_id text, conversation_id uuid, include_monologues boolean) FROM PUBLIC;


--
-- Name: FUNCTION stream_unsubscribe(name text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.stream_unsubscribe(name text) FROM PUBLIC;


--
-- Name: FUNCTION tenant_backlog(tenant_id text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.tenant_backlog(tenant_id text) FROM PUBLIC;


--
-- Name: FUNCTION tenant_delete(tenant_id text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.tenant_delete(tenant_id text) FROM PUBLIC;


--
-- Name: FUNCTION tenant_workers(tenant_id text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.tenant_workers(tenant_id text) FROM PUBLIC;


--
-- Name: FUNCTION tool_approve(tenant_id text, call_id uuid, decided_by text, reason text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.tool_approve(tenant_id text, call_id uuid, decided_by text, reason text) FROM PUBLIC;


--
-- Name: FUNCTION tool_claim(names text[], max_rows integer, lease interval, tenant_id text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.tool_claim(names text[], max_rows integer, lease interval, tenant_id text) FROM PUBLIC;


--
-- Name: FUNCTION tool_complete(tenant_id text, call_id uuid, output jsonb, is_error boolean); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.tool_complete(tenant_id text, call_id uuid, output jsonb, is_error boolean) FROM PUBLIC;


--
-- Name: FUNCTION tool_define(name text, description text, input_schema jsonb, handler regproc, approval boolean, timeout interval, approval_timeout interval); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.tool_define(name text, description text, input_schema jsonb, handler regproc, approval boolean, timeout interval, approval_timeout interval) FROM PUBLIC;


--
-- Name: FUNCTION tool_deny(tenant_id text, call_id uuid, decided_by text, reason text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.tool_deny(tenant_id text, call_id uuid, decided_by text, reason text) FROM PUBLIC;


--
-- Name: FUNCTION tool_drop(name text); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.tool_drop(name text) FROM PUBLIC;


--
-- Name: FUNCTION tool_list_approvals(tenant_id text, conversation_id uuid, status text, before_id uuid, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.tool_list_approvals(tenant_id text, conversation_id uuid, status text, before_id uuid, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION tool_list_calls(tenant_id text, conversation_id uuid, turn_id uuid, before_id uuid, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.tool_list_calls(tenant_id text, conversation_id uuid, turn_id uuid, before_id uuid, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION turn_cancel(tenant_id text, turn_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.turn_cancel(tenant_id text, turn_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION turn_explain(tenant_id text, message_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.turn_explain(tenant_id text, message_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION turn_for_message(tenant_id text, message_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.turn_for_message(tenant_id text, message_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION turn_get(tenant_id text, turn_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.turn_get(tenant_id text, turn_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION turn_list(tenant_id text, conversation_id uuid, status text, before_id uuid, max_rows integer); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.turn_list(tenant_id text, conversation_id uuid, status text, before_id uuid, max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION turn_retry(tenant_id text, turn_id uuid); Type: ACL; Schema: yoke; Owner: -
--

REVOKE ALL ON FUNCTION yoke.turn_retry(tenant_id text, turn_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION access_apply(p_grantee text, p_level text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.access_apply(p_grantee text, p_level text) FROM PUBLIC;


--
-- Name: FUNCTION access_sync(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.access_sync() FROM PUBLIC;


--
-- Name: FUNCTION actor_of(p_participant_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.actor_of(p_participant_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION agent_participant(p_monologue_id uuid, p_actor_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.agent_participant(p_monologue_id uuid, p_actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION agent_setting(p_agent yoke.actor_instances, p_definitions jsonb, p_key text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.agent_setting(p_agent yoke.actor_instances, p_definitions jsonb, p_key text) FROM PUBLIC;


--
-- Name: PROCEDURE allow(IN p_level text, VARIADIC p_objects text[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON PROCEDURE yoke_private.allow(IN p_level text, VARIADIC p_objects text[]) FROM PUBLIC;


--
-- Name: FUNCTION announce(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.announce() FROM PUBLIC;


--
-- Name: FUNCTION app_level(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.app_level() FROM PUBLIC;


--
-- Name: FUNCTION append(p_drafts yoke_private.draft[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.append(p_drafts yoke_private.draft[]) FROM PUBLIC;


--
-- Name: FUNCTION await_conversation(p_conversation_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.await_conversation(p_conversation_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION blob_trash_follow(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.blob_trash_follow() FROM PUBLIC;


--
-- Name: FUNCTION blobs_release(p_blob_ids uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.blobs_release(p_blob_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION bridge_hold(p_tenant_id text, p_bridge text, p_event jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.bridge_hold(p_tenant_id text, p_bridge text, p_event jsonb) FROM PUBLIC;


--
-- Name: FUNCTION bridge_speaker(p_tenant_id text, p_bridge text, p_forum_id uuid, p_event jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.bridge_speaker(p_tenant_id text, p_bridge text, p_forum_id uuid, p_event jsonb) FROM PUBLIC;


--
-- Name: FUNCTION bridge_take_change(p_tenant_id text, p_bridge text, p_event jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.bridge_take_change(p_tenant_id text, p_bridge text, p_event jsonb) FROM PUBLIC;


--
-- Name: FUNCTION bridge_take_earlier(p_tenant_id text, p_bridge text, p_forum_id uuid, p_event jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.bridge_take_earlier(p_tenant_id text, p_bridge text, p_forum_id uuid, p_event jsonb) FROM PUBLIC;


--
-- Name: FUNCTION bridge_take_message(p_tenant_id text, p_bridge text, p_event jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.bridge_take_message(p_tenant_id text, p_bridge text, p_event jsonb) FROM PUBLIC;


--
-- Name: FUNCTION call_decide(p_tenant_id text, p_call_id uuid, p_decision text, p_decided_by text, p_reason text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.call_decide(p_tenant_id text, p_call_id uuid, p_decision text, p_decided_by text, p_reason text) FROM PUBLIC;


--
-- Name: FUNCTION call_emit(p_call yoke_private.tool_calls, p_type text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.call_emit(p_call yoke_private.tool_calls, p_type text) FROM PUBLIC;


--
-- Name: FUNCTION call_offer(p_call yoke_private.tool_calls); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.call_offer(p_call yoke_private.tool_calls) FROM PUBLIC;


--
-- Name: FUNCTION calls_advance(p_turn_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.calls_advance(p_turn_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION calls_expire(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.calls_expire() FROM PUBLIC;


--
-- Name: FUNCTION calls_finish(p_results jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.calls_finish(p_results jsonb) FROM PUBLIC;


--
-- Name: FUNCTION calls_open(p_step yoke.messages, p_calls jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.calls_open(p_step yoke.messages, p_calls jsonb) FROM PUBLIC;


--
-- Name: FUNCTION calls_running(p_turn_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.calls_running(p_turn_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION can_see_blob(p_tenant_id text, p_blob_id uuid, p_actor_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.can_see_blob(p_tenant_id text, p_blob_id uuid, p_actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION chain_length(p_message yoke.messages); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.chain_length(p_message yoke.messages) FROM PUBLIC;


--
-- Name: FUNCTION check_branch(p_conversation_id uuid, p_branch_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_branch(p_conversation_id uuid, p_branch_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION check_grantee(p_role text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_grantee(p_role text) FROM PUBLIC;


--
-- Name: FUNCTION check_handler(p_handler oid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_handler(p_handler oid) FROM PUBLIC;


--
-- Name: FUNCTION check_member_post(p_draft yoke_private.draft, p_author_actor_id uuid, p_member uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_member_post(p_draft yoke_private.draft, p_author_actor_id uuid, p_member uuid) FROM PUBLIC;


--
-- Name: FUNCTION check_name(p_label text, p_value text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_name(p_label text, p_value text) FROM PUBLIC;


--
-- Name: FUNCTION check_object(p_label text, p_value jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_object(p_label text, p_value jsonb) FROM PUBLIC;


--
-- Name: FUNCTION check_page(p_max_rows integer); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_page(p_max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION check_post(p_conversation yoke.conversations, p_author uuid, p_body jsonb, p_type text, p_relations jsonb, p_branch_id uuid, p_member uuid, OUT draft yoke_private.draft, OUT repeated yoke.messages); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_post(p_conversation yoke.conversations, p_author uuid, p_body jsonb, p_type text, p_relations jsonb, p_branch_id uuid, p_member uuid, OUT draft yoke_private.draft, OUT repeated yoke.messages) FROM PUBLIC;


--
-- Name: FUNCTION check_reader(p_tenant_id text, p_conversation_id uuid, p_viewer_actor_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_reader(p_tenant_id text, p_conversation_id uuid, p_viewer_actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION check_relations(p_conversation yoke.conversations, p_author_actor_id uuid, p_relations jsonb, p_member uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_relations(p_conversation yoke.conversations, p_author_actor_id uuid, p_relations jsonb, p_member uuid) FROM PUBLIC;


--
-- Name: FUNCTION check_self(p_tenant_id text, p_actor_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_self(p_tenant_id text, p_actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION check_sources(p_draft yoke_private.draft, p_member uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_sources(p_draft yoke_private.draft, p_member uuid) FROM PUBLIC;


--
-- Name: FUNCTION check_status(p_status text, p_known text[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_status(p_status text, p_known text[]) FROM PUBLIC;


--
-- Name: FUNCTION check_time_zone(p_time_zone text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_time_zone(p_time_zone text) FROM PUBLIC;


--
-- Name: FUNCTION check_type(p_label text, p_value jsonb, p_type text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_type(p_label text, p_value jsonb, p_type text) FROM PUBLIC;


--
-- Name: FUNCTION check_viewer(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.check_viewer(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION compaction_request(p_monologue_ids uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.compaction_request(p_monologue_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION crashes_after_progress(p_turn_id uuid, p_crashes integer); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.crashes_after_progress(p_turn_id uuid, p_crashes integer) FROM PUBLIC;


--
-- Name: FUNCTION cron_field(p_label text, p_text text, p_first integer, p_last integer, p_names text[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.cron_field(p_label text, p_text text, p_first integer, p_last integer, p_names text[]) FROM PUBLIC;


--
-- Name: FUNCTION cron_next(p_cron text, p_time_zone text, p_after timestamp with time zone); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.cron_next(p_cron text, p_time_zone text, p_after timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION cron_parse(p_cron text, OUT minutes integer[], OUT hours integer[], OUT days integer[], OUT months integer[], OUT weekdays integer[], OUT either_day boolean); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.cron_parse(p_cron text, OUT minutes integer[], OUT hours integer[], OUT days integer[], OUT months integer[], OUT weekdays integer[], OUT either_day boolean) FROM PUBLIC;


--
-- Name: FUNCTION cron_value(p_text text, p_first integer, p_last integer, p_names text[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.cron_value(p_text text, p_first integer, p_last integer, p_names text[]) FROM PUBLIC;


--
-- Name: FUNCTION deliveries_claim(p_worker_id uuid, p_room jsonb, p_held uuid[], OUT claims jsonb, OUT more boolean); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.deliveries_claim(p_worker_id uuid, p_room jsonb, p_held uuid[], OUT claims jsonb, OUT more boolean) FROM PUBLIC;


--
-- Name: FUNCTION deliveries_due(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.deliveries_due() FROM PUBLIC;


--
-- Name: FUNCTION delivery_begin(p_id uuid, p_attempt integer, p_was_erased boolean); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.delivery_begin(p_id uuid, p_attempt integer, p_was_erased boolean) FROM PUBLIC;


--
-- Name: FUNCTION delivery_content(p_delivery yoke_private.deliveries); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.delivery_content(p_delivery yoke_private.deliveries) FROM PUBLIC;


--
-- Name: FUNCTION delivery_record(p_id uuid, p_attempt integer, p_progress jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.delivery_record(p_id uuid, p_attempt integer, p_progress jsonb) FROM PUBLIC;


--
-- Name: FUNCTION draft(p_tenant_id text, p_conversation_id uuid, p_body jsonb, p_in_monologue boolean, p_type text, p_author uuid, p_branch_id uuid, p_relations jsonb, p_source_id uuid, p_turn_id uuid, p_gate text, p_trace jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.draft(p_tenant_id text, p_conversation_id uuid, p_body jsonb, p_in_monologue boolean, p_type text, p_author uuid, p_branch_id uuid, p_relations jsonb, p_source_id uuid, p_turn_id uuid, p_gate text, p_trace jsonb) FROM PUBLIC;


--
-- Name: FUNCTION draft_read(p_tenant_id text, p_turn_id uuid, p_held jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.draft_read(p_tenant_id text, p_turn_id uuid, p_held jsonb) FROM PUBLIC;


--
-- Name: FUNCTION drafts_prune(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.drafts_prune() FROM PUBLIC;


--
-- Name: FUNCTION drafts_write(p_chunks jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.drafts_write(p_chunks jsonb) FROM PUBLIC;


--
-- Name: FUNCTION due_tasks(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.due_tasks() FROM PUBLIC;


--
-- Name: FUNCTION emit(p_tenant_id text, p_conversation_id uuid, p_type text, p_payload jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.emit(p_tenant_id text, p_conversation_id uuid, p_type text, p_payload jsonb) FROM PUBLIC;


--
-- Name: FUNCTION erase(p_tenant_id text, p_message_ids uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.erase(p_tenant_id text, p_message_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION erase_mirrors(p_tenant_id text, p_conversation_ids uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.erase_mirrors(p_tenant_id text, p_conversation_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION erasure_lock(p_tenant_id text, p_message_ids uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.erasure_lock(p_tenant_id text, p_message_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION erasure_reach(p_message_ids uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.erasure_reach(p_message_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION explain_absence(p_message yoke.messages, p_join yoke_private.joins); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.explain_absence(p_message yoke.messages, p_join yoke_private.joins) FROM PUBLIC;


--
-- Name: FUNCTION explain_calls(p_step_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.explain_calls(p_step_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION explain_deliveries(p_message yoke.messages); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.explain_deliveries(p_message yoke.messages) FROM PUBLIC;


--
-- Name: FUNCTION explain_gate(p_input yoke.messages); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.explain_gate(p_input yoke.messages) FROM PUBLIC;


--
-- Name: FUNCTION explain_join(p_message yoke.messages, p_join yoke_private.joins); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.explain_join(p_message yoke.messages, p_join yoke_private.joins) FROM PUBLIC;


--
-- Name: FUNCTION explain_outbox(p_stage text, p_join_id uuid, p_message_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.explain_outbox(p_stage text, p_join_id uuid, p_message_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION explain_text(p_message yoke.messages, p_join yoke_private.joins); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.explain_text(p_message yoke.messages, p_join yoke_private.joins) FROM PUBLIC;


--
-- Name: FUNCTION explain_turn(p_turn_id uuid, p_join yoke_private.joins); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.explain_turn(p_turn_id uuid, p_join yoke_private.joins) FROM PUBLIC;


--
-- Name: FUNCTION fan_out(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.fan_out() FROM PUBLIC;


--
-- Name: FUNCTION find_agent_stint(p_tenant_id text, p_forum_id uuid, p_actor_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.find_agent_stint(p_tenant_id text, p_forum_id uuid, p_actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION find_conversation(p_tenant_id text, p_conversation_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.find_conversation(p_tenant_id text, p_conversation_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION find_message(p_tenant_id text, p_message_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.find_message(p_tenant_id text, p_message_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION find_repeat(p_draft yoke_private.draft, p_author_actor_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.find_repeat(p_draft yoke_private.draft, p_author_actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION find_subscription(p_name text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.find_subscription(p_name text) FROM PUBLIC;


--
-- Name: FUNCTION find_turn(p_tenant_id text, p_turn_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.find_turn(p_tenant_id text, p_turn_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION follow_up_add(p_call_id uuid, p_prompt text, p_run_at timestamp with time zone, p_delay interval); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.follow_up_add(p_call_id uuid, p_prompt text, p_run_at timestamp with time zone, p_delay interval) FROM PUBLIC;


--
-- Name: FUNCTION forum_joins(p_tenant_id text, p_forum_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.forum_joins(p_tenant_id text, p_forum_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION forums_drop(p_forum_ids uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.forums_drop(p_forum_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION forums_watch(p_forum_ids uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.forums_watch(p_forum_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION forward(p_rows yoke_private.outbox[], p_definitions jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.forward(p_rows yoke_private.outbox[], p_definitions jsonb) FROM PUBLIC;


--
-- Name: FUNCTION gate(p_message yoke.messages, p_by_agent boolean, p_agent yoke.actor_instances, p_stint_metadata jsonb, p_definitions jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.gate(p_message yoke.messages, p_by_agent boolean, p_agent yoke.actor_instances, p_stint_metadata jsonb, p_definitions jsonb) FROM PUBLIC;


--
-- Name: FUNCTION gate_monologue_post(p_draft yoke_private.draft, p_join_id uuid, p_author_actor_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.gate_monologue_post(p_draft yoke_private.draft, p_join_id uuid, p_author_actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION ingest(p_rows yoke_private.outbox[], p_definitions jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.ingest(p_rows yoke_private.outbox[], p_definitions jsonb) FROM PUBLIC;


--
-- Name: FUNCTION is_active(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.is_active(p_tenant_id text, p_conversation_id uuid, p_actor_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION is_on_offer(p_call yoke_private.tool_calls); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.is_on_offer(p_call yoke_private.tool_calls) FROM PUBLIC;


--
-- Name: FUNCTION jobs_add(p_tasks text[], p_worker_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.jobs_add(p_tasks text[], p_worker_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION jobs_recover(p_job_pool text, p_running_tasks jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.jobs_recover(p_job_pool text, p_running_tasks jsonb) FROM PUBLIC;


--
-- Name: FUNCTION join_branch(p_forum_id uuid, p_branch_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.join_branch(p_forum_id uuid, p_branch_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION join_open(p_stint yoke.participants, p_branch_id uuid, p_state text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.join_open(p_stint yoke.participants, p_branch_id uuid, p_state text) FROM PUBLIC;


--
-- Name: FUNCTION join_payload(p_join yoke_private.joins); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.join_payload(p_join yoke_private.joins) FROM PUBLIC;


--
-- Name: FUNCTION lineage(p_branch_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.lineage(p_branch_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION lock_call(p_tenant_id text, p_call_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.lock_call(p_tenant_id text, p_call_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION lock_conversation(p_tenant_id text, p_conversation_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.lock_conversation(p_tenant_id text, p_conversation_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION lock_for_change(p_tenant_id text, p_conversation_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.lock_for_change(p_tenant_id text, p_conversation_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION lock_forum(p_tenant_id text, p_forum_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.lock_forum(p_tenant_id text, p_forum_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION lock_monologue(p_join_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.lock_monologue(p_join_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION lock_set_aside(p_tenant_id text, p_id bigint); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.lock_set_aside(p_tenant_id text, p_id bigint) FROM PUBLIC;


--
-- Name: FUNCTION member_actor(p_tenant_id text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.member_actor(p_tenant_id text) FROM PUBLIC;


--
-- Name: FUNCTION member_conversations(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.member_conversations() FROM PUBLIC;


--
-- Name: FUNCTION member_level(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.member_level() FROM PUBLIC;


--
-- Name: FUNCTION member_sees_blob(p_blob_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.member_sees_blob(p_blob_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION mentions(p_body jsonb, p_name text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.mentions(p_body jsonb, p_name text) FROM PUBLIC;


--
-- Name: FUNCTION message_copies(p_message_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.message_copies(p_message_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION messages_mark(p_message_ids uuid[], p_mark jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.messages_mark(p_message_ids uuid[], p_mark jsonb) FROM PUBLIC;


--
-- Name: FUNCTION monologue_carry(p_old_id uuid, p_join yoke_private.joins, p_summary text, p_kept integer[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.monologue_carry(p_old_id uuid, p_join yoke_private.joins, p_summary text, p_kept integer[]) FROM PUBLIC;


--
-- Name: FUNCTION monologue_entry(p_message yoke.messages, p_agent_participant_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.monologue_entry(p_message yoke.messages, p_agent_participant_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION monologue_open(p_join yoke_private.joins); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.monologue_open(p_join yoke_private.joins) FROM PUBLIC;


--
-- Name: FUNCTION monologue_page(p_monologue_id uuid, p_actor_id uuid, p_after_seq integer, p_last_seq integer, p_summarised boolean); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.monologue_page(p_monologue_id uuid, p_actor_id uuid, p_after_seq integer, p_last_seq integer, p_summarised boolean) FROM PUBLIC;


--
-- Name: FUNCTION monologue_summarised(p_monologue_id uuid, p_actor_id uuid, p_after_seq integer); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.monologue_summarised(p_monologue_id uuid, p_actor_id uuid, p_after_seq integer) FROM PUBLIC;


--
-- Name: FUNCTION monologue_swap(p_turn yoke_private.live_turns, p_swap jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.monologue_swap(p_turn yoke_private.live_turns, p_swap jsonb) FROM PUBLIC;


--
-- Name: FUNCTION monologue_unseen(p_monologue_id uuid, p_turn_id uuid, p_last_seq integer); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.monologue_unseen(p_monologue_id uuid, p_turn_id uuid, p_last_seq integer) FROM PUBLIC;


--
-- Name: FUNCTION monologues_behind_summary(p_monologue_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.monologues_behind_summary(p_monologue_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION monologues_read(p_reads jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.monologues_read(p_reads jsonb) FROM PUBLIC;


--
-- Name: FUNCTION name_field(p_path text, p_object jsonb, p_key text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.name_field(p_path text, p_object jsonb, p_key text) FROM PUBLIC;


--
-- Name: FUNCTION new_secret(p_prefix text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.new_secret(p_prefix text) FROM PUBLIC;


--
-- Name: FUNCTION normalise_body(p_body jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.normalise_body(p_body jsonb) FROM PUBLIC;


--
-- Name: FUNCTION normalise_part(p_path text, p_part jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.normalise_part(p_path text, p_part jsonb) FROM PUBLIC;


--
-- Name: FUNCTION notify(p_channel text, p_payload text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.notify(p_channel text, p_payload text) FROM PUBLIC;


--
-- Name: FUNCTION outbox_copy(p_stage text, p_ids bigint[], p_definitions jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.outbox_copy(p_stage text, p_ids bigint[], p_definitions jsonb) FROM PUBLIC;


--
-- Name: FUNCTION outbox_copy_singly(p_stage text, p_ids bigint[], p_definitions jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.outbox_copy_singly(p_stage text, p_ids bigint[], p_definitions jsonb) FROM PUBLIC;


--
-- Name: FUNCTION outbox_drain(p_stage text, p_max_rows integer, p_definitions jsonb, p_singly boolean, p_await uuid, OUT copied integer, OUT left_over uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.outbox_drain(p_stage text, p_max_rows integer, p_definitions jsonb, p_singly boolean, p_await uuid, OUT copied integer, OUT left_over uuid) FROM PUBLIC;


--
-- Name: FUNCTION outbox_enqueue(p_messages yoke.messages[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.outbox_enqueue(p_messages yoke.messages[]) FROM PUBLIC;


--
-- Name: FUNCTION outbox_ready(p_stage text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.outbox_ready(p_stage text) FROM PUBLIC;


--
-- Name: FUNCTION outbox_withhold(p_join_id uuid, p_turn_id uuid, p_reason text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.outbox_withhold(p_join_id uuid, p_turn_id uuid, p_reason text) FROM PUBLIC;


--
-- Name: FUNCTION page_after(p_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.page_after(p_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION page_before(p_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.page_before(p_id uuid) FROM PUBLIC;


--
-- Name: PROCEDURE pin_plans(IN p_function regproc); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON PROCEDURE yoke_private.pin_plans(IN p_function regproc) FROM PUBLIC;


--
-- Name: FUNCTION portable_parts(p_body jsonb, p_with_media boolean); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.portable_parts(p_body jsonb, p_with_media boolean) FROM PUBLIC;


--
-- Name: FUNCTION required_field(p_path text, p_object jsonb, p_key text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.required_field(p_path text, p_object jsonb, p_key text) FROM PUBLIC;


--
-- Name: FUNCTION schedule_add(p_id uuid, p_join yoke_private.joins, p_prompt text, p_run_at timestamp with time zone, p_cron text, p_time_zone text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.schedule_add(p_id uuid, p_join yoke_private.joins, p_prompt text, p_run_at timestamp with time zone, p_cron text, p_time_zone text) FROM PUBLIC;


--
-- Name: FUNCTION schedule_advance(p_schedule yoke_private.schedules); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.schedule_advance(p_schedule yoke_private.schedules) FROM PUBLIC;


--
-- Name: FUNCTION schedules_fire(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.schedules_fire() FROM PUBLIC;


--
-- Name: FUNCTION search_candidates(p_tenant_id text, p_viewer_id uuid, p_query tsquery, p_conversation yoke.conversations, p_branch_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.search_candidates(p_tenant_id text, p_viewer_id uuid, p_query tsquery, p_conversation yoke.conversations, p_branch_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION search_forms(p_word text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.search_forms(p_word text) FROM PUBLIC;


--
-- Name: FUNCTION search_index(p_tenant_id text, p_conversation_ids uuid[], p_query tsquery); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.search_index(p_tenant_id text, p_conversation_ids uuid[], p_query tsquery) FROM PUBLIC;


--
-- Name: FUNCTION search_matches(p_body jsonb, p_terms yoke_private.search_term[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.search_matches(p_body jsonb, p_terms yoke_private.search_term[]) FROM PUBLIC;


--
-- Name: FUNCTION search_plain(p_text text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.search_plain(p_text text) FROM PUBLIC;


--
-- Name: FUNCTION search_terms(p_query text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.search_terms(p_query text) FROM PUBLIC;


--
-- Name: FUNCTION search_text(p_body jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.search_text(p_body jsonb) FROM PUBLIC;


--
-- Name: FUNCTION search_tsquery(p_terms yoke_private.search_term[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.search_tsquery(p_terms yoke_private.search_term[]) FROM PUBLIC;


--
-- Name: FUNCTION search_words(p_body jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.search_words(p_body jsonb) FROM PUBLIC;


--
-- Name: FUNCTION to_uuid(p_text text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.to_uuid(p_text text) FROM PUBLIC;


--
-- Name: FUNCTION setting_actor(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.setting_actor() FROM PUBLIC;


--
-- Name: FUNCTION speaker(p_actor yoke.actors); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.speaker(p_actor yoke.actors) FROM PUBLIC;


--
-- Name: FUNCTION sql_tool_finish(p_call yoke.tool_calls, p_fence integer, p_output jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.sql_tool_finish(p_call yoke.tool_calls, p_fence integer, p_output jsonb) FROM PUBLIC;


--
-- Name: FUNCTION sql_tool_run(p_call_id uuid, p_fence integer); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.sql_tool_run(p_call_id uuid, p_fence integer) FROM PUBLIC;


--
-- Name: FUNCTION steps_record(p_turn_ids uuid[], p_steps jsonb[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.steps_record(p_turn_ids uuid[], p_steps jsonb[]) FROM PUBLIC;


--
-- Name: FUNCTION stint_point_to(p_join yoke_private.joins); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.stint_point_to(p_join yoke_private.joins) FROM PUBLIC;


--
-- Name: FUNCTION stint_set_state(p_stint yoke.participants, p_state text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.stint_set_state(p_stint yoke.participants, p_state text) FROM PUBLIC;


--
-- Name: FUNCTION store_links(p_drafts yoke_private.draft[], p_messages yoke.messages[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.store_links(p_drafts yoke_private.draft[], p_messages yoke.messages[]) FROM PUBLIC;


--
-- Name: FUNCTION stream_prune(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.stream_prune() FROM PUBLIC;


--
-- Name: FUNCTION subscribe(p_name text, p_kind text, p_types text[], p_tenant_id text, p_conversation_id uuid, p_include_monologues boolean); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.subscribe(p_name text, p_kind text, p_types text[], p_tenant_id text, p_conversation_id uuid, p_include_monologues boolean) FROM PUBLIC;


--
-- Name: FUNCTION subscriptions_prune(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.subscriptions_prune() FROM PUBLIC;


--
-- Name: FUNCTION tenants_waiting(p_after text, p_max integer, p_now timestamp with time zone); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.tenants_waiting(p_after text, p_max integer, p_now timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION text_body(p_text text, p_format text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.text_body(p_text text, p_format text) FROM PUBLIC;


--
-- Name: FUNCTION timeline_first(p_conversation_id uuid, p_branch_id uuid, p_after_seq bigint, p_before_seq bigint, p_max_rows integer); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.timeline_first(p_conversation_id uuid, p_branch_id uuid, p_after_seq bigint, p_before_seq bigint, p_max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION timeline_last(p_conversation_id uuid, p_branch_id uuid, p_before_seq bigint, p_max_rows integer); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.timeline_last(p_conversation_id uuid, p_branch_id uuid, p_before_seq bigint, p_max_rows integer) FROM PUBLIC;


--
-- Name: FUNCTION turn_counts(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turn_counts() FROM PUBLIC;


--
-- Name: FUNCTION turn_has_input(p_turn_id uuid, p_monologue_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turn_has_input(p_turn_id uuid, p_monologue_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION turn_release(p_turn_id uuid, p_status text, p_delay interval, p_error text, p_crashed boolean); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turn_release(p_turn_id uuid, p_status text, p_delay interval, p_error text, p_crashed boolean) FROM PUBLIC;


--
-- Name: FUNCTION turn_resume(p_turn_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turn_resume(p_turn_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION turn_spend(p_turn yoke_private.live_turns, p_usage jsonb); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turn_spend(p_turn yoke_private.live_turns, p_usage jsonb) FROM PUBLIC;


--
-- Name: FUNCTION turn_stop(p_turn yoke_private.live_turns, p_status text, p_error text, p_notice text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turn_stop(p_turn yoke_private.live_turns, p_status text, p_error text, p_notice text) FROM PUBLIC;


--
-- Name: FUNCTION turns_advance(p_turn_ids uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turns_advance(p_turn_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION turns_claim(p_worker_id uuid, p_max integer, p_after_tenant text, OUT states json, OUT more boolean); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turns_claim(p_worker_id uuid, p_max integer, p_after_tenant text, OUT states json, OUT more boolean) FROM PUBLIC;


--
-- Name: FUNCTION turns_commit(p_changes jsonb, OUT states json, OUT busy uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turns_commit(p_changes jsonb, OUT states json, OUT busy uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION turns_end(p_turn_ids uuid[], p_status text, p_error text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turns_end(p_turn_ids uuid[], p_status text, p_error text) FROM PUBLIC;


--
-- Name: FUNCTION turns_recover(p_worker_id uuid, p_held uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turns_recover(p_worker_id uuid, p_held uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION turns_start(p_monologue_ids uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turns_start(p_monologue_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION turns_take_input(p_turn_ids uuid[], p_monologue_ids uuid[]); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.turns_take_input(p_turn_ids uuid[], p_monologue_ids uuid[]) FROM PUBLIC;


--
-- Name: FUNCTION up_since(); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.up_since() FROM PUBLIC;


--
-- Name: FUNCTION usage_add(p_tenant_id text, p_actor_id uuid, p_tokens bigint); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.usage_add(p_tenant_id text, p_actor_id uuid, p_tokens bigint) FROM PUBLIC;


--
-- Name: FUNCTION wake(p_task text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.wake(p_task text) FROM PUBLIC;


--
-- Name: FUNCTION worker_heartbeat(p_worker jsonb, OUT due text[], OUT lost jsonb, OUT migration text); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.worker_heartbeat(p_worker jsonb, OUT due text[], OUT lost jsonb, OUT migration text) FROM PUBLIC;


--
-- Name: FUNCTION worker_remove(p_worker_id uuid); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.worker_remove(p_worker_id uuid) FROM PUBLIC;


--
-- Name: FUNCTION workers_reap(p_since timestamp with time zone); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.workers_reap(p_since timestamp with time zone) FROM PUBLIC;


--
-- Name: FUNCTION zone_offset(p_time_zone text, p_utc timestamp without time zone); Type: ACL; Schema: yoke_private; Owner: -
--

REVOKE ALL ON FUNCTION yoke_private.zone_offset(p_time_zone text, p_utc timestamp without time zone) FROM PUBLIC;


--
-- Name: FUNCTION add_job(identifier text, payload json, queue_name text, run_at timestamp with time zone, max_attempts integer, job_key text, priority integer, flags text[], job_key_mode text); Type: ACL; Schema: yoke_worker; Owner: -
--

REVOKE ALL ON FUNCTION yoke_worker.add_job(identifier text, payload json, queue_name text, run_at timestamp with time zone, max_attempts integer, job_key text, priority integer, flags text[], job_key_mode text) FROM PUBLIC;


--
-- Name: FUNCTION add_jobs(specs yoke_worker.job_spec[], job_key_preserve_run_at boolean); Type: ACL; Schema: yoke_worker; Owner: -
--

REVOKE ALL ON FUNCTION yoke_worker.add_jobs(specs yoke_worker.job_spec[], job_key_preserve_run_at boolean) FROM PUBLIC;


--
-- Name: FUNCTION complete_jobs(job_ids bigint[]); Type: ACL; Schema: yoke_worker; Owner: -
--

REVOKE ALL ON FUNCTION yoke_worker.complete_jobs(job_ids bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION force_unlock_workers(worker_ids text[]); Type: ACL; Schema: yoke_worker; Owner: -
--

REVOKE ALL ON FUNCTION yoke_worker.force_unlock_workers(worker_ids text[]) FROM PUBLIC;


--
-- Name: FUNCTION permanently_fail_jobs(job_ids bigint[], error_message text); Type: ACL; Schema: yoke_worker; Owner: -
--

REVOKE ALL ON FUNCTION yoke_worker.permanently_fail_jobs(job_ids bigint[], error_message text) FROM PUBLIC;


--
-- Name: FUNCTION remove_job(job_key text); Type: ACL; Schema: yoke_worker; Owner: -
--

REVOKE ALL ON FUNCTION yoke_worker.remove_job(job_key text) FROM PUBLIC;


--
-- Name: FUNCTION reschedule_jobs(job_ids bigint[], run_at timestamp with time zone, priority integer, attempts integer, max_attempts integer); Type: ACL; Schema: yoke_worker; Owner: -
--

REVOKE ALL ON FUNCTION yoke_worker.reschedule_jobs(job_ids bigint[], run_at timestamp with time zone, priority integer, attempts integer, max_attempts integer) FROM PUBLIC;


--
-- PostgreSQL database dump complete
--


