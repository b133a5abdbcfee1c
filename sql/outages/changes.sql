-- `gates` lists those that turned the step away. "isTried" says that a model was called, and "isOutage" that the wait
-- is the provider's doing, and so counts against retryForMs.
create type yoke_private.delay_change as (
  "turnId" uuid, "delayMs" float8, error text, "isTried" boolean, "isOutage" boolean, "retryForMs" float8,
  gates text[], tokens integer, "definitionVersion" integer
);
