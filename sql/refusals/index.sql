-- Messages that a model's provider always refuses.
-- After: turns

--!include refusals/changes.sql
--!include refusals/apply_refusal.sql
--!include refusals/monologue_suspects.sql
