-- The spaces, punctuation, symbols and emoji beyond ASCII, as the inside of a bracket expression.
-- They are listed by number so that no locale has a say.
create or replace function yoke_private.search_signs() returns text
language sql immutable as $$
  select '\u0080-\u00ac\u00ae-\u00bf\u00d7\u00f7\u02bc\u037e\u0387\u055d\u0589\u05be\u05f3\u05f4\u060c\u061b\u061f'
    '\u066a-\u066d\u06d4\u0964\u0965\u0e2f\u0e3f\u0f0b-\u0f14\u104a\u104b\u1360-\u1368\u1680\u17d4-\u17db'
    '\u2000-\u200b\u200e-\u205f\u2061-\u2bff\u2e00-\u2e7f\u3000-\u3004\u3008-\u303f\u30fb\ufe00-\ufe1f\ufe30-\ufe6f'
    '\ufeff-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65\uffe0-\uffff\U0001f000-\U0001faff'
$$;
