import type pg from "pg";
import type { Queryable } from "./query.js";

/** Runs each statement in a transaction of its own, in which the database applies a member's rules for this actor. */
export function asMember(pool: pg.Pool, tenantId: string, actorId: string): Queryable {
  return {
    async query(config) {
      const client = await pool.connect();
      let broken: Error | undefined;
      const giveUp = (failure: Error): void => {
        broken = failure;
      };
      // A connection that is lost while checked out would otherwise end the process, if the pool is the app's.
      client.on("error", giveUp);
      try {
        await client.query(
          `begin; set local yoke.level = member; set local yoke.tenant_id = ${client.escapeLiteral(tenantId)};
           set local yoke.actor_id = ${client.escapeLiteral(String(actorId).replaceAll("\0", "\uFFFD"))}`,
        );
        const result = await client.query(config);
        await client.query("commit");
        return result;
      } catch (error) {
        await client.query("rollback").catch(giveUp);
        throw error;
      } finally {
        client.release(broken);
        client.off("error", giveUp);
      }
    },
  };
}
