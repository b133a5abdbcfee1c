import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { messageOf, SetupError } from "../core/errors.js";
import type { Config } from "../index.js";
import { readConfig } from "../tasks/configuration.js";

const DEFAULT_FILES = ["yoke.config.ts", "yoke.config.mts", "yoke.config.js", "yoke.config.mjs"];

/** The file named, or else the one in the current folder, if there is one. */
export function findConfigFile(named?: string): string | undefined {
  if (named && !existsSync(named)) throw new SetupError(`There is no config file ${named}: check its path.`);
  const found = named ? [named] : DEFAULT_FILES.filter((file) => existsSync(file));
  if (found.length > 1) throw new SetupError(`Found ${found.join(" and ")}: remove one, or choose with --config.`);
  return found[0];
}

function resolveFrom(file: string, name: string): string | undefined {
  try {
    return createRequire(file).resolve(name);
  } catch {
    return undefined;
  }
}

/** Lends a config file Yoke's own copy of what `yoke init` imports, where its project has none. */
function borrowedPackages(path: string): Record<string, string> {
  const missing = ["yoke-pg", "zod"].filter((name) => !resolveFrom(path, name));
  return Object.fromEntries(missing.map((name) => [name, createRequire(import.meta.url).resolve(name)]));
}

async function importDefault(file: string): Promise<unknown> {
  const path = resolve(file);
  const { createJiti } = await import("jiti");
  // jiti's cache would sit in the shared temporary folder, where another user could replace the code.
  const jiti = createJiti(import.meta.url, { alias: borrowedPackages(path), fsCache: false, interopDefault: false });
  const exported = await jiti.import<{ default?: unknown }>(path).catch((error: unknown) => {
    throw new SetupError(`${file} could not be loaded: ${messageOf(error).replace(/\nRequire stack:.*/s, "")}`);
  });
  if (exported.default) return exported.default;
  throw new SetupError(`${file} has no default export: end it with \`export default defineConfig({ … })\`.`);
}

/** Runs and checks the config file, if there is one. */
export async function loadConfig(named?: string): Promise<Config | undefined> {
  const file = findConfigFile(named);
  return file ? readConfig(await importDefault(file)) : undefined;
}
