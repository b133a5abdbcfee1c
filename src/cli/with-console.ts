import type { Settings } from "./settings.js";

/** Serves the API and the console while `work` lasts, with a key that ends then too. `work` gets a link that signs in. */
export async function withConsole(
  settings: Settings & { databaseUrl: string },
  tenant: string,
  work: (link: string) => Promise<void>,
): Promise<void> {
  const [{ createClient, startServer }, { pino }] = await Promise.all([import("../index.js"), import("pino")]);
  const logger = pino({ level: settings.logLevel ?? "warn" }, process.stderr);
  const server = await startServer({ ...settings, port: settings.port ?? 0, shutdownGraceMs: 0, logger });
  const yoke = createClient({ databaseUrl: settings.databaseUrl });
  try {
    const { keys } = yoke.tenant(tenant);
    const { id, key } = await keys.create({ name: "yoke dev" });
    await work(`${server.url}/console/#${new URLSearchParams({ tenant, key })}`).finally(() => keys.revoke(id));
  } finally {
    await Promise.all([server.stop(), yoke.close()]);
  }
}
