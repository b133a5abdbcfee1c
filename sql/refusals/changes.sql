create type yoke_private.refusal_change as ("turnId" uuid, seqs integer[]);
