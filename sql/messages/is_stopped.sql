-- Whether a review keeps a step from everyone: its text from the forum, and its calls from running.
create or replace function yoke_private.is_stopped(p_trace jsonb) returns boolean
language sql immutable
return coalesce(p_trace ->> 'verdict' not in ('send', 'replace', 'release'), false);
