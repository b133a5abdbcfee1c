-- Commits that notify queue on one cluster-wide lock. `yoke.notify = off` avoids it and leaves waking to the poll.
create or replace function yoke_private.notify(p_channel text, p_payload text) returns void
language sql volatile as $$
  select case when current_setting('yoke.notify', true) is distinct from 'off' then pg_notify(p_channel, p_payload) end
$$;
