import pg from "pg";
import { messageOf, SetupError } from "../core/errors.js";

const CONNECT_TIMEOUT_MS = 10_000;
const URL_FIX = "write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with special characters percent-encoded";

/** Where a URL leads, as the driver reads it, or undefined if it is not a PostgreSQL URL. */
function targetOf(databaseUrl: string): pg.Client | undefined {
  if (!/^postgres(ql)?:\/\//.test(databaseUrl)) return undefined;
  // An unescaped "/", "?" or "#" in a password ends the host early, which would put the password in messages.
  if (/^[^:]+:\/\/[^/?#@]*:[^/?#@]*[/?#][^=]*@/.test(databaseUrl)) return undefined;
  try {
    return new pg.Client({ connectionString: databaseUrl });
  } catch (error) {
    if (error instanceof TypeError || error instanceof URIError) return undefined;
    throw new SetupError(`The database URL cannot be used (${messageOf(error)}): check its parameters.`);
  }
}

export function isDatabaseUrl(text: string): boolean {
  return targetOf(text) !== undefined;
}

/** Turns a failure to connect into one line that names the cause and the fix, and never the password. */
export function describeConnectionError(error: unknown, databaseUrl: string): SetupError {
  if (error instanceof SetupError) return error;
  const target = targetOf(databaseUrl);
  if (!target) return new SetupError(`The database URL is not valid: ${URL_FIX}.`);

  const server = `PostgreSQL at ${target.host}:${target.port}`;
  const code = (error as { code?: string } | undefined)?.code;
  const reason = messageOf(error).replace(/\s+/g, " ") || code;
  const describe = (message: string) => new SetupError(message, { cause: error });

  if (code === "28P01" || reason?.includes("SASL")) {
    return describe(`${server} refused the password of user "${target.user}": check the database URL.`);
  }
  if (code === "3D000") {
    return describe(`${server} has no database "${target.database}": create it, or correct the database URL.`);
  }
  if (error instanceof pg.DatabaseError) {
    return describe(`${server} refused the connection (${reason}): check the database URL and the server's settings.`);
  }
  return describe(`Cannot reach ${server} (${reason}): check that it is running and that the database URL is right.`);
}

/** Runs `use` on a connection of its own. A failure to connect is a SetupError. */
export async function withConnection<T>(databaseUrl: string, use: (client: pg.Client) => Promise<T>): Promise<T> {
  if (!isDatabaseUrl(databaseUrl)) throw describeConnectionError(undefined, databaseUrl);
  const client = new pg.Client({ connectionString: databaseUrl, connectionTimeoutMillis: CONNECT_TIMEOUT_MS });
  // A lost connection also rejects the query in flight, which is where it gets reported.
  client.on("error", () => {});
  try {
    await client.connect().catch((error: unknown) => {
      throw describeConnectionError(error, databaseUrl);
    });
    return await use(client);
  } finally {
    await client.end();
  }
}
