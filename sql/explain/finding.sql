-- One line of an explanation.
create type yoke_private.finding as (at timestamptz, event text, detail text, turn_id uuid, message_id uuid);
