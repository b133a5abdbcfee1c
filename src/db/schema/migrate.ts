import type pg from "pg";
import { SetupError } from "../../core/errors.js";
import { withConnection } from "../connections/with-connection.js";
import { migrationSql, REFUSED, schemaCheckSql } from "./migration-script.js";

export { migrationSql };

/** Rethrows the errors that the user can mend as SetupErrors. `fixes` gives the advice for each SQLSTATE. */
function explain(error: pg.DatabaseError, fixes: Record<string, string>): never {
  if (error.code === REFUSED) throw new SetupError(error.message);
  const fix = fixes[error.code ?? ""];
  throw fix ? new SetupError(`PostgreSQL says "${error.message}": ${fix}.`, { cause: error }) : error;
}

/** Installs or upgrades Yoke's schemas in one transaction. Any number of callers may run it at once. */
export async function migrate({ databaseUrl }: { databaseUrl: string }): Promise<void> {
  await withConnection(databaseUrl, async (client) => {
    // Whatever the role's defaults, a caller that waited its turn must see what the one before it applied.
    const begin = "begin isolation level read committed; set local statement_timeout = 0; set local lock_timeout = 0;";
    await client.query(`${begin} ${migrationSql()} commit`).catch((error) =>
      explain(error, {
        "25006": "connect to the primary, with a role that may write",
        "42501": "migrate as the role that owns Yoke's schemas, which needs CREATE on the database",
        "55P03": "an open transaction is using Yoke's tables, so nothing was changed; migrate again when it has ended",
      }),
    );
  });
}

/** Throws a SetupError unless the database has exactly the schema of this release. */
export async function assertSchema(db: { query(sql: string): Promise<unknown> }): Promise<void> {
  const fix = "as the role that ran `yoke migrate`, give this one access with select yoke.access_grant('ROLE', 'app')";
  await db.query(schemaCheckSql()).catch((error) => explain(error, { "42501": fix }));
}
