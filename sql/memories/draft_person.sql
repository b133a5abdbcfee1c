-- Set if a draft's step was shown something that is this person's own. Nobody sees the draft once another has joined.
alter table yoke_private.draft_chunks add column if not exists person_id uuid;
