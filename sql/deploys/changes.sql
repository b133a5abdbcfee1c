create type yoke_private.decline_change as (
  "turnId" uuid, cause text, notice text, "definitionVersion" integer, tool text, defers boolean
);

-- settings are the agent's respond and maxChainTurns.
create type yoke_private.regate_change as ("turnId" uuid, settings jsonb);
