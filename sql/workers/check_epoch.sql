-- Guards a worker's statement. Both errors make it open another connection, and try again.
create or replace function yoke_private.check_epoch(p_epoch text) returns boolean
language plpgsql stable as $$
begin
  if current_setting('transaction_read_only')::boolean then
    raise exception 'the database is read-only' using errcode = 'read_only_sql_transaction';
  elsif yoke_private.epoch() is distinct from p_epoch then
    raise exception 'the database has been restarted, restored or replaced' using errcode = 'cannot_connect_now';
  end if;
  return true;
end $$;
