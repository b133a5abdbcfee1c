create schema yoke_private;

-- The lowest level that may call a function, or read a table or view. Without a row, only the owner may.
create table yoke_private.access_rules (
  object text primary key, -- qualified, without arguments
  level text not null check (level in ('owner', 'app', 'member'))
);

-- What each table has declared. See yoke_private.declare_table. Statements are kept as functions, and show as 'custom'.
create table yoke_private.table_rules (
  table_name text primary key, -- qualified
  position integer not null,
  on_erase text not null check (on_erase in ('keep', 'custom')),
  on_forum_delete text not null check (on_forum_delete in ('keep', 'cascade', 'custom')),
  on_tenant_delete text not null check (on_tenant_delete in ('keep', 'with_forums', 'by_tenant_id', 'custom')),
  export_condition text -- null when no row is exported
);

-- What is being removed, as the statements of a table's rule see it. A field that does not apply is null.
create type yoke_private.removal_scope as (
  tenant_id text, -- on erase, and on tenant delete
  message_ids uuid[], -- on erase: all that it reaches
  turn_ids uuid[], -- on erase: the turns of the messages that it has just made tombstones
  forum_ids uuid[], -- on forum delete
  join_ids uuid[], -- on forum delete
  conversation_ids uuid[], -- on forum delete: the forums and their monologues
  blob_ids uuid[] -- a rule adds the blobs that its rows let go of, and those that nothing else uses are deleted last
);
