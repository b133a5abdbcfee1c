import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { postgresBin } from "./programs.js";

/** Every definition, comment and grant in Yoke's schemas, as pg_dump prints them. */
export async function dumpSchema(databaseUrl) {
  const args = ["--schema-only", "--schema=yoke*", databaseUrl];
  const { stdout } = await promisify(execFile)(join(postgresBin(), "pg_dump"), args, { maxBuffer: 2 ** 26 });
  // pg_dump fences each dump with a random key.
  return stdout.replace(/^\\(un)?restrict .*$/gm, "");
}
