import pg from "pg";
import { messageOf, SetupError } from "../../core/errors.js";
import { isDatabaseUrl, targetOf } from "./database-url.js";
import { Link } from "./link.js";

/** One line that names the cause of a failure to connect and its fix, and never the password. */
function explain(error: unknown, databaseUrl: string): string {
  if (!isDatabaseUrl(databaseUrl)) {
    return (
      "The database URL is not valid: write postgres://USER:PASSWORD@HOST:5432/DATABASE, " +
      "with special characters percent-encoded."
    );
  }
  let target: ReturnType<typeof targetOf>;
  try {
    target = targetOf(databaseUrl);
  } catch (unusable) {
    return `The database URL cannot be used (${messageOf(unusable)}): check its parameters.`;
  }

  const server = `PostgreSQL at ${target.host}:${target.port}`;
  const code = (error as { code?: string } | undefined)?.code;
  // A host with several addresses fails with an AggregateError, which has a code but no message.
  const reason = messageOf(error) || code;
  if (code === "28P01" || reason?.includes("SASL")) {
    return `${server} refused the password of user "${target.user}": check the database URL.`;
  }
  if (code === "3D000")
    return `${server} has no database "${target.database}": create it, or correct the database URL.`;
  if (error instanceof pg.DatabaseError) {
    return `${server} refused the connection (${reason}): check the database URL and the server's settings.`;
  }
  return `Cannot reach ${server} (${reason}): check that it is running and that the database URL is right.`;
}

/** Runs `use` on a connection of its own. A failure to connect is a SetupError. */
export async function withConnection<T>(databaseUrl: string, use: (client: pg.Client) => Promise<T>): Promise<T> {
  const link = new Link({ connectionString: databaseUrl });
  const pool: pg.Pool = link.pool({ max: 1 });
  const connect = async () => (isDatabaseUrl(databaseUrl) ? pool.connect() : Promise.reject(new Error("Invalid URL")));
  try {
    const client = (await connect().catch((error: unknown) => {
      throw new SetupError(explain(error, databaseUrl));
    })) as pg.PoolClient & pg.Client;
    try {
      return await use(client);
    } finally {
      await client.end();
      client.release();
    }
  } finally {
    await link.close();
  }
}
