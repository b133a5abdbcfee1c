-- Takes out the signs with which PostgreSQL's parser joins words into tags, paths and addresses. It would hide those
-- words from a search, and a long run of the signs takes quadratic time or overflows its stack.
-- The three letters grow in lower case; without them, a text's words are never longer than the text.
create or replace function yoke_private.search_plain(p_text text) returns text
language sql immutable
return translate(p_text, U&'.-/@_<&+~\023A\023E\0130', ',,,,,,,,,ATI');
