import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

export interface Migration {
  name: string;
  hash: string;
  sql: string;
}

function readFolder(folder: URL): Migration[] {
  return readdirSync(folder)
    .filter((file) => file.endsWith(".sql"))
    .sort()
    .map((file) => {
      const sql = readFileSync(new URL(file, folder), "utf8");
      return { name: file.slice(0, -".sql".length), hash: createHash("sha256").update(sql).digest("hex"), sql };
    });
}

export function yokeMigrations(): Migration[] {
  return readFolder(new URL("../../../migrations/committed/", import.meta.url));
}

/** Graphile Worker's own migrations, aimed at the schema `yoke_worker`. Each is named by its number. */
export function queueMigrations(): Migration[] {
  const manifest = createRequire(import.meta.url).resolve("graphile-worker/package.json");
  return readFolder(new URL("sql/", pathToFileURL(manifest))).map((migration) => ({
    ...migration,
    sql: migration.sql.replaceAll(":GRAPHILE_WORKER_SCHEMA", "yoke_worker"),
  }));
}
