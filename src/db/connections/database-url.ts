import pg from "pg";

const SCHEME = /^postgres(ql)?:\/\//;
// An unescaped "/", "?" or "#" in a password ends the host early, and would show part of the password as the port.
const BROKEN_PASSWORD = /^[^:]+:\/\/[^/?#@]*:[^/?#@]*[/?#][^=]*@/;

export function isDatabaseUrl(text: string): boolean {
  // A URL such as postgres://user@/db?host=/socket is valid for PostgreSQL, though it has no host of its own.
  return SCHEME.test(text) && !BROKEN_PASSWORD.test(text) && URL.canParse(text.replace("@/", "@localhost/"));
}

/** Where a URL leads, as the driver reads it: with the PG* variables and its defaults filled in. */
export function targetOf(databaseUrl: string): { host: string; port: number; user?: string; database?: string } {
  const { host, port, user, database } = new pg.Client({ connectionString: databaseUrl });
  return { host, port, user, database };
}
