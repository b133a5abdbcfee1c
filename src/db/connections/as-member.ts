import pg from "pg";
import type { Queryable } from "../query.js";
import { borrow } from "./borrow.js";

/** The statement after which the database applies a member's rules to this actor, until the transaction ends. */
export function confinement(tenantId: string, actorId: string, functionName: string): string {
  const args = [tenantId, actorId, functionName].map((text) =>
    pg.escapeLiteral(String(text).replaceAll("\0", "\uFFFD")),
  );
  return `select yoke.access_confine(${args.join(", ")})`;
}

/** Calls `functionName` in a transaction of its own, in which the database applies a member's rules to this actor. */
export function asMember(pool: pg.Pool, tenantId: string, actorId: string, functionName: string): Queryable {
  return {
    query: (config) =>
      borrow(pool, async (client) => {
        try {
          await client.query(`begin; ${confinement(tenantId, actorId, functionName)}`);
          const result = await client.query(config);
          await client.query("commit");
          return result;
        } catch (error) {
          // A connection that cannot roll back is broken, and is discarded. Its first error says why.
          await client.query("rollback").catch(() => {});
          throw error;
        }
      }),
  };
}
