create table yoke_private.hooks (
  agent text not null, -- a name, or * for all
  kind text not null check (kind in ('prepare', 'review')),
  handler text not null, -- a function's qualified name
  timeout interval,
  primary key (agent, kind)
);
