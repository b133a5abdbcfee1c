import type { Command } from "commander";
import { withConnection } from "../db/connections/with-connection.js";
import type { Queryable } from "../db/query.js";
import { assertSchema } from "../db/schema/migrate.js";
import { readSettings, requireDatabaseUrl } from "./settings.js";

/** Runs `use` on the database that a command's settings name, once its schema is known to be this release's. */
export function withDatabase<Result>(command: Command, use: (db: Queryable) => Promise<Result>): Promise<Result> {
  return withConnection(requireDatabaseUrl(readSettings(command)), async (db) => {
    await assertSchema(db);
    return use(db);
  });
}
