-- What a message's score is multiplied by. It counts double if the question names its speaker, and again if it names
-- its date. The days around count for something, since people tell of things later and live in other time zones.
-- A long message has many words by chance, so it counts less.
create or replace function yoke_private.recall_boost(
  p_is_named boolean, p_period tstzrange, p_created_at timestamptz, p_bytes integer
) returns float8
language sql stable as $$
  select case when p_is_named then 2 else 1 end * case
    when p_period @> p_created_at then 2
    when p_created_at between lower(p_period) - interval '14 hours' and upper(p_period) + interval '3 days' then 1.5
    else 1
  end::float8 / greatest(p_bytes / 1000::float8, 1) ^ 0.2::float8
$$;
