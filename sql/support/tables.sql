create schema yoke_private;

-- The lowest level that may call a function, or read a table or view. Without a row, only the owner may.
create table yoke_private.access_rules (
  object text primary key, -- qualified, without arguments
  level text not null check (level in ('owner', 'app', 'member'))
);
