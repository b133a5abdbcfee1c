create type yoke_private.results_change as ("turnId" uuid, results jsonb);
