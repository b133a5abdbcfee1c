--! Previous: -
--! Hash: sha1:de7bea8f7db8e479c4f32b868cca5dff253c5e4e
--! Message: Baseline

create schema yoke_private;
