create type yoke_private.recall_forum as (id uuid, last_seq integer, first_at timestamptz, last_at timestamptz);

-- What one question may read.
create type yoke_private.recall_scope as (
  tenant_id text,
  viewer_id uuid,
  before_id uuid,
  -- The timeline, as the last seq of each branch in it. Null for all timelines.
  branch_ids uuid[],
  through_seqs integer[],
  -- Null for a viewer in too many forums to list.
  forum_ids uuid[],
  -- The index's keys for all of it, and how many messages that is.
  keys bigint[],
  size bigint,
  -- The same for its sample: the latest messages, and the latest of the period that the question names.
  sample_keys bigint[],
  sample_size bigint,
  -- Whether it is a good part of a large table. That changes how it is read, and never what is found.
  is_dominant boolean,
  period tstzrange,
  -- The latest forums that were in use in that period.
  period_forums yoke_private.recall_forum[]
);

-- A message that has one of the question's words, which `word` numbers.
create type yoke_private.recall_hit as (
  word integer,
  id uuid,
  conversation_id uuid,
  branch_id uuid,
  seq integer,
  author_id uuid,
  created_at timestamptz,
  bytes integer
);

-- A word of the question, as a message's text is read for it. `pair` is the word together with the one before it.
create type yoke_private.recall_word as (word text, weight float8, query tsquery, pair text);
