-- The work of making a copy, where a short message's is 1. Text is stored and perhaps indexed, and each agent that
-- hears the copy gets a row in the outbox.
create or replace function yoke_private.copy_cost(p_body jsonb, p_listeners bigint default 0) returns integer
language sql stable
return 1 + pg_column_size(p_body) / 1024 + p_listeners / 2;
