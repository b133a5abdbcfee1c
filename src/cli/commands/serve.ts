import { once } from "node:events";
import { Command } from "commander";
import { loadConfig } from "../config-file.js";
import { addSettingFlags, readSettings, requireDatabaseUrl } from "../settings.js";
import { abortOnStopSignal } from "../stop-signal.js";

export const serveCommand = new Command("serve")
  .description("serve the HTTP API and the console until stopped")
  .action(async (_, command: Command) => {
    const settings = readSettings(command);
    const databaseUrl = requireDatabaseUrl(settings);
    const bridges = (await loadConfig(settings.config))?.bridges;
    const stop = abortOnStopSignal();
    const [{ startServer }, { pino }] = await Promise.all([import("../../index.js"), import("pino")]);
    const logger = pino({ level: settings.logLevel ?? "info" }, process.stderr);
    const server = await startServer({ ...settings, databaseUrl, bridges, logger });
    console.log(`Listening on ${server.url}`);
    console.log(`Console: ${server.url}/console/`);
    if (!stop.signal.aborted) await once(stop.signal, "abort");
    await server.stop();
  });

addSettingFlags(serveCommand, "databaseUrl", "config", "host", "port", "corsOrigins");
