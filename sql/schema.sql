create schema yoke_private;
