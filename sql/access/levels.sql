-- A role has a level when it may execute that level's marker, so levels follow PostgreSQL's own role inheritance.
create or replace function yoke_private.app_level() returns boolean language sql immutable return true;
create or replace function yoke_private.member_level() returns boolean language sql immutable return true;

call yoke_private.allow('app', 'yoke_private.app_level');
call yoke_private.allow('member', 'yoke_private.member_level');
