import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { SetupError } from "../core/errors.js";

const OLDEST_MAJOR = 15;

/** Where Debian, Red Hat, Homebrew and Postgres.app keep one folder for each version, off the PATH. */
const VERSIONED_HOMES: [parent: string, prefix: string][] = [
  ["/usr/lib/postgresql", ""],
  ["/usr", "pgsql-"],
  ["/opt/homebrew/opt", "postgresql"],
  ["/usr/local/opt", "postgresql"],
  ["/Applications/Postgres.app/Contents/Versions", ""],
];

const pathFolders = () => (process.env.PATH ?? "").split(delimiter).filter(Boolean);

export const onPath = (program: string) => pathFolders().some((folder) => existsSync(join(folder, program)));

function installedFolders(): string[] {
  const versioned = VERSIONED_HOMES.filter(([parent]) => existsSync(parent)).flatMap(([parent, prefix]) =>
    readdirSync(parent)
      .filter((name) => name.startsWith(prefix))
      .sort()
      .reverse()
      .map((name) => join(parent, name, "bin")),
  );
  return [...pathFolders(), ...versioned];
}

/** The major version of the server in a folder, or 0 if it holds none. */
function majorVersionIn(folder: string): number {
  if (!existsSync(join(folder, "initdb"))) return 0;
  const { stdout } = spawnSync(join(folder, "postgres"), ["--version"], { encoding: "utf8" });
  return Number(/\(PostgreSQL\) (\d+)/.exec(stdout ?? "")?.[1] ?? 0);
}

/** The folder of PostgreSQL's server programs: `bin` if given, else the first on this machine that will do. */
export function findPostgres({ bin, major }: { bin?: string; major?: number } = {}): string {
  const found = (bin ? [bin] : installedFolders()).find((folder) =>
    major ? majorVersionIn(folder) === major : majorVersionIn(folder) >= OLDEST_MAJOR,
  );
  // The PATH may hold only a link, while psql and the rest sit beside the real file.
  if (found) return dirname(realpathSync(join(found, "postgres")));

  const wanted = major ? `PostgreSQL ${major}, which made this database,` : `PostgreSQL ${OLDEST_MAJOR} or later`;
  if (bin) throw new SetupError(`${wanted} is not in ${bin}: set YOKE_PG_BIN to the folder that holds its initdb.`);
  const install =
    process.platform === "darwin"
      ? `brew install postgresql@${major ?? 18}`
      : `sudo apt-get install postgresql${major ? `-${major}` : ""}`;
  throw new SetupError(`${wanted} was not found: run \`${install}\`, or set YOKE_PG_BIN or DATABASE_URL.`);
}
