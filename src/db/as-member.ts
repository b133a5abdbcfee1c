import type pg from "pg";
import { borrow } from "./borrow.js";
import type { Queryable } from "./query.js";

/** Runs each statement in a transaction of its own, in which the database applies a member's rules for this actor. */
export function asMember(pool: pg.Pool, tenantId: string, actorId: string): Queryable {
  return {
    query: (config) =>
      borrow(pool, async (client) => {
        try {
          await client.query(
            `begin; set local yoke.level = member; set local yoke.tenant_id = ${client.escapeLiteral(tenantId)};
             set local yoke.actor_id = ${client.escapeLiteral(String(actorId).replaceAll("\0", "\uFFFD"))}`,
          );
          const result = await client.query(config);
          await client.query("commit");
          return result;
        } catch (error) {
          await client.query("rollback");
          throw error;
        }
      }),
  };
}
