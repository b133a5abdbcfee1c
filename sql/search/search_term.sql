-- A word or phrase of a query. A message matches when it meets every term of one alternative.
create type yoke_private.search_term as (alternative integer, negated boolean, forms text[]);
