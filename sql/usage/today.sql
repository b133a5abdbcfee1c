create or replace function yoke_private.today() returns date
language sql stable
return (yoke_private.now() at time zone 'UTC')::date;
