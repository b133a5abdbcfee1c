-- Yoke reads the time only through these, so a test moves all of it by replacing clock_offset. That takes the owner's
-- rights, where a setting would let any caller outlive a deadline. The planner inlines all three.
create or replace function yoke_private.clock_offset() returns interval
language sql stable
return interval '0';

-- The time at this instant.
create or replace function yoke_private.clock() returns timestamptz
language sql volatile
return clock_timestamp() + yoke_private.clock_offset();

-- The time at which the transaction began. Unlike clock(), it can bound an index scan.
create or replace function yoke_private.now() returns timestamptz
language sql stable
return now() + yoke_private.clock_offset();

-- These two measure work against PostgreSQL's own timeouts and statistics, so no test moves them.
create or replace function yoke_private.stopwatch() returns timestamptz
language sql volatile
return clock_timestamp();

create or replace function yoke_private.statement_began() returns timestamptz
language sql stable
return statement_timestamp();

-- Views call functions with their reader's rights.
call yoke_private.allow('app', 'yoke_private.clock_offset', 'yoke_private.clock', 'yoke_private.now');
