-- The monologue as the worker read it, with a summary and the seqs to keep unless there was nothing to summarise.
create type yoke_private.swap_change as (
  "turnId" uuid, "monologueId" uuid, "historyVersion" integer, "lastSeq" integer, summary text, "keepSeqs" integer[],
  personal jsonb
);
