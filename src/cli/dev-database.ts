import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { openCluster } from "./cluster.js";
import { onPath } from "./cluster-binaries.js";
import type { Settings } from "./settings.js";

export interface DevDatabase {
  url: string;
  /** A shell command that connects to it. */
  psql: string;
  stop(): Promise<void>;
}

const quote = (word: string) => (/^[\w@%:/.+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const withoutPassword = (url: string) =>
  url.replace(/^([^:]+:\/\/[^:/]*):[^/]*@/, "$1@").replace(/(?<=[?&])\w*password=[^&]*&?/g, "");

/** The database that the settings name, or else the private one in .yoke/. */
export async function openDevDatabase({ databaseUrl, postgresBin }: Settings): Promise<DevDatabase> {
  if (databaseUrl)
    return { url: databaseUrl, psql: `psql ${quote(withoutPassword(databaseUrl))}`, stop: async () => {} };
  const { url, bin, stop } = await openCluster({ folder: ".yoke", bin: postgresBin });
  await writeFile(".yoke/.gitignore", "*\n");
  return { url, psql: `${onPath("psql") ? "psql" : quote(join(bin, "psql"))} ${url}`, stop };
}
