/** Stores a config without agent_create's checks, as 0.1.0 did. */
export function storeUnchecked(db, tenantId, name, config) {
  return db.query(
    "update yoke.actor_instances set config = $3, version = version + 1 where tenant_id = $1 and name = $2",
    [tenantId, name, config],
  );
}
