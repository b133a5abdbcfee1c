-- A kind of change is a type KIND_change, which says what a worker sends, and a function apply_KIND, which stores a
-- list of them. Any folder can add one. These are the core's.
create type yoke_private.step_change as (
  "turnId" uuid, number integer, body jsonb, calls jsonb, trace jsonb, reviewers jsonb, review jsonb
);
create type yoke_private.failure_change as ("turnId" uuid, error text, notice text);
create type yoke_private.release_change as ("turnId" uuid, "delayMs" float8, error text);
