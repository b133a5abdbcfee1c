// The schema as sql/ describes it: each folder's index.sql, after those of the folders that it names.
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { compile } from "graphile-migrate";

const sqlFolder = new URL("../sql/", import.meta.url);

function foldersInOrder() {
  const ordered = new Set();
  function add(folder, dependants = []) {
    if (dependants.includes(folder)) throw new Error(`sql/ has a circle: ${[...dependants, folder].join(" after ")}`);
    const index = readFileSync(new URL(`${folder}/index.sql`, sqlFolder), "utf8");
    const after = /^-- After: (.+)$/m.exec(index)?.[1].split(", ") ?? [];
    for (const earlier of after) add(earlier, [...dependants, folder]);
    ordered.add(folder);
  }
  for (const folder of readdirSync(sqlFolder).sort()) add(folder);
  return [...ordered];
}

/** One script that builds the whole schema. Functions call each other across folders, so bodies are not checked. */
export function sourceSql() {
  const migrationsFolder = fileURLToPath(new URL("../migrations", import.meta.url));
  const includes = foldersInOrder().map((folder) => `--!include ${folder}/index.sql`);
  return compile(
    { connectionString: "postgres:///unused", migrationsFolder },
    ["set local check_function_bodies = off;", ...includes].join("\n"),
  );
}
