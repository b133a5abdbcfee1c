import { type Command, Option } from "commander";
import { z } from "zod";
import { storageSettings } from "../blobs/storage-settings.js";
import { SetupError } from "../core/errors.js";
import { isDatabaseUrl } from "../db/connections/database-url.js";

interface Setting {
  variable: string;
  /** The flag that overrides the variable, and its line in `--help`. */
  flag?: [syntax: string, help: string];
  schema: z.ZodType;
  /** Completes "NAME must be …". The wrong value is never repeated, because it may be a secret. */
  expected: string;
}

const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"] as const;

const path = { schema: z.string().min(1), expected: "a path" };
const address = { schema: z.string().min(1), expected: "a host name or an IP address" };
const databaseUrl = {
  schema: z.string().refine(isDatabaseUrl),
  expected: "a URL like postgres://USER:PASSWORD@HOST:5432/DATABASE, with special characters percent-encoded",
};
const wholeNumber = (min: number, max: number) => ({
  schema: z.string().regex(/^\d+$/).transform(Number).pipe(z.number().min(min).max(max)),
  expected: `a whole number from ${min} to ${max}`,
});

/** A setting's key is its flag in camel case. Models' keys and URLs are checked with the model that needs them. */
const settings = {
  databaseUrl: { variable: "DATABASE_URL", flag: ["--database-url <url>", "the database to use"], ...databaseUrl },
  listenUrl: { variable: "YOKE_LISTEN_URL", ...databaseUrl },
  config: {
    variable: "YOKE_CONFIG",
    flag: ["--config <file>", "agents and tools; by default yoke.config.ts, .js or .mjs"],
    ...path,
  },
  concurrency: {
    variable: "YOKE_CONCURRENCY",
    flag: ["--concurrency <n>", "how many turns may run at once"],
    ...wholeNumber(1, 10_000),
  },
  metricsPort: {
    variable: "YOKE_METRICS_PORT",
    flag: ["--metrics-port <port>", "serve /healthz and /metrics on this port"],
    ...wholeNumber(0, 65_535),
  },
  host: {
    variable: "YOKE_HOST",
    flag: ["--host <address>", "the address to listen on; by default 127.0.0.1"],
    ...address,
  },
  port: {
    variable: "YOKE_PORT",
    flag: ["--port <port>", "the port to listen on; by default 8787, or for dev a free one"],
    ...wholeNumber(0, 65_535),
  },
  corsOrigins: {
    variable: "YOKE_CORS_ORIGINS",
    flag: ["--cors-origins <origins>", "the origins whose pages may call the API, separated by commas"],
    schema: z.string().transform((list) => list.split(/[\s,]+/).filter(Boolean)),
    expected: "origins separated by commas",
  },
  metricsHost: {
    variable: "YOKE_METRICS_HOST",
    flag: ["--metrics-host <address>", "the address of the metrics port; by default 127.0.0.1"],
    ...address,
  },
  shutdownGraceMs: {
    variable: "YOKE_SHUTDOWN_GRACE_MS",
    flag: ["--shutdown-grace-ms <ms>", "how long running steps may take to finish after SIGTERM; by default 20000"],
    ...wholeNumber(0, 86_400_000),
  },
  logLevel: {
    variable: "YOKE_LOG_LEVEL",
    schema: z.string().toLowerCase().pipe(z.enum(LOG_LEVELS)),
    expected: `one of ${LOG_LEVELS.join(", ")}`,
  },
  postgresBin: { variable: "YOKE_PG_BIN", ...path },
  ...storageSettings,
} satisfies Record<string, Setting>;

type Name = keyof typeof settings;
type FlagName = { [N in Name]: (typeof settings)[N] extends { flag: unknown } ? N : never }[Name];
export type Settings = { [N in Name]?: z.output<(typeof settings)[N]["schema"]> };

export function addSettingFlags(command: Command, ...names: FlagName[]): Command {
  for (const name of names) {
    const { flag, variable } = settings[name];
    command.addOption(new Option(flag[0], `${flag[1]} (or ${variable})`));
  }
  return command;
}

/** Checks every setting. A flag wins over its variable, and an empty variable counts as unset. */
export function readSettings(command: Command): Settings {
  const flags = command.opts<Record<string, string | undefined>>();
  const entries = Object.entries<Setting>(settings).map(([name, { variable, flag, schema, expected }]) => {
    const text = flags[name] ?? (process.env[variable] || undefined);
    const result = schema.optional().safeParse(text?.trim());
    if (result.success) return [name, result.data];
    throw new SetupError(`${flags[name] === undefined ? variable : flag?.[0].split(" ")[0]} must be ${expected}.`);
  });
  return Object.fromEntries(entries);
}

export function requireDatabaseUrl({ databaseUrl }: Settings): string {
  if (databaseUrl) return databaseUrl;
  throw new SetupError("No database is named: set DATABASE_URL, in the environment or .env, or pass --database-url.");
}
