-- Records that a piece is about to be sent. False if it must not be: the delivery is no longer this attempt's, or the
-- message has been erased since it was read.
create or replace function yoke_private.delivery_begin(p_id uuid, p_attempt integer, p_was_erased boolean)
returns boolean
language plpgsql set lock_timeout = '200ms' as $$
begin
  update yoke_private.deliveries d set in_doubt_at = yoke_private.now()
  where d.id = p_id and d.attempts = p_attempt and d.status = 'sending'
    and (p_was_erased or (select m.erased_at from yoke.messages m where m.id = d.message_id) is null);
  return found;
end $$;

call yoke_private.pin_plans('yoke_private.delivery_begin');
