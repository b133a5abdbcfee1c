-- How far a zone's clocks are ahead at a moment given in UTC.
create or replace function yoke_private.zone_offset(p_time_zone text, p_utc timestamp) returns interval
language sql immutable
return (p_utc at time zone 'UTC' at time zone p_time_zone) - p_utc;
