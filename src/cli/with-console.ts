import { randomUUID } from "node:crypto";
import type { Settings } from "./settings.js";

/**
 * Serves the API and the console while `work` lasts. `work` gets a link that signs in. It holds an alias for a key
 * that never leaves this process, so it ends with the process even if that is killed.
 */
export async function withConsole(
  settings: Settings & { databaseUrl: string },
  tenant: string,
  work: (link: string) => Promise<void>,
): Promise<void> {
  const [{ createClient, openBlobStorage }, { startServer }, { pino }] = await Promise.all([
    import("../index.js"),
    import("../http/server.js"),
    import("pino"),
  ]);
  const logger = pino({ level: settings.logLevel ?? "warn" }, process.stderr);
  const options = { ...settings, port: settings.port ?? 0, shutdownGraceMs: 0, logger };
  const aliases = new Map<string, string>();
  const server = await startServer(options, await openBlobStorage(), aliases);
  const yoke = createClient({ databaseUrl: settings.databaseUrl });
  try {
    const { keys } = yoke.tenant(tenant);
    const { id, key } = await keys.create({ name: "yoke dev" });
    const alias = `yoke_dev_${randomUUID()}`;
    aliases.set(alias, key);
    await work(`${server.url}/console/#${new URLSearchParams({ tenant, key: alias })}`).finally(() => keys.revoke(id));
  } finally {
    await Promise.all([server.stop(), yoke.close()]);
  }
}
