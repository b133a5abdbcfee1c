-- Every limit with its default. All but the last two are requests a minute, and a route spends one by naming it.
create or replace function yoke_private.limit_defaults() returns jsonb
language sql immutable
return '{"posts": 120, "branches": 30, "searches": 120, "uploads": 60, "streams": 32, "body_bytes": 2097152}'::jsonb;
