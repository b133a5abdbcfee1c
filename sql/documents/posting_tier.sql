-- A term's postings are read from tier 0, which has the passages that are most about it, to tier 2.
create or replace function yoke_private.posting_tier(p_weight smallint) returns smallint
language sql immutable
return case when p_weight >= 1550 then 0 when p_weight >= 1200 then 1 else 2 end;
