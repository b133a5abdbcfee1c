-- gen_random_uuid is the one strong source of randomness that needs no extension. Two give 244 bits.
create or replace function yoke_private.new_secret(p_prefix text) returns text
language sql volatile
return p_prefix || encode(sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())), 'hex');
