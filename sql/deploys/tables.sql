-- A queued turn that workers have handed back, because their files lack its agent or one of its tools.
-- The row counts only while the turn has this fence, so any other claim voids it.
create table yoke_private.declined_turns (
  turn_id uuid not null,
  tenant_id text not null,
  join_id uuid not null,
  fence integer not null,
  profiles text[] not null, -- of the workers that cannot run it
  agent_version integer not null,
  tools text[] not null, -- those that were unknown, and that tool_define could supply
  defers boolean not null, -- they could all run it from its stored config, but another worker's file has the agent
  cause text not null,
  notice text,
  unknown_since timestamptz, -- set while every worker is among those
  primary key (turn_id, tenant_id)
);
