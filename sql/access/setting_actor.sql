create or replace function yoke_private.setting_actor() returns uuid
language sql stable
return yoke_private.to_uuid(current_setting('yoke.actor_id', true));
