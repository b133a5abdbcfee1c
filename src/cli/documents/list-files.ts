import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../core/errors.js";

export interface Listed {
  path: string;
  /** Its path within the folder, as it is spelt on every system. */
  key: string;
  /** Set for a folder that could not be listed. */
  fault?: string;
}

/** Hidden files, the lock files of Office, and packages. */
const ignored = /^(\.|~\$|node_modules$)/;

/** All that is in a folder and below it, by name. A link to a folder is listed and not followed. */
export async function listFiles(folder: string, prefix = ""): Promise<Listed[]> {
  const entries = (await readdir(folder, { withFileTypes: true })).filter(({ name }) => !ignored.test(name));
  const listed: Listed[][] = [];
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const [path, key] = [join(folder, entry.name), prefix + entry.name.normalize()];
    const unlisted = (error: unknown) => [{ path, key: `${key}/`, fault: messageOf(error) }];
    listed.push(entry.isDirectory() ? await listFiles(path, `${key}/`).catch(unlisted) : [{ path, key }]);
  }
  return listed.flat();
}
