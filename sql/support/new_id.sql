-- A version 7 uuid whose spare bits carry the fraction of the millisecond, so ids sort by creation time.
create or replace function yoke_private.new_id() returns uuid
language plpgsql volatile as $$
declare
  v_ticks bigint := date_part('epoch', yoke_private.clock()) * 1000 * 4096;
begin
  return encode(
    int8send(((v_ticks >> 12) << 16) | x'7000'::int | (v_ticks & 4095)) || substr(uuid_send(gen_random_uuid()), 9),
    'hex'
  );
end $$;
