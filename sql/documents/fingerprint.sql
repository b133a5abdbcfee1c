-- A number from 0 to 2^63 that stands for some texts. Such numbers are spread evenly, and nobody can aim at another's.
create or replace function yoke_private.fingerprint(variadic p_texts text[]) returns bigint
language sql stable
return ('x' || encode(substr(sha256(convert_to(p_texts::text, 'UTF8')), 1, 8), 'hex'))::bit(64)::bigint
  & 9223372036854775807;
