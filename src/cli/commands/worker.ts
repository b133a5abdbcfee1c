import { once } from "node:events";
import { Command } from "commander";
import { loadConfig } from "../config-file.js";
import { addSettingFlags, readSettings, requireDatabaseUrl } from "../settings.js";
import { abortOnStopSignal } from "../stop-signal.js";
import { withWorker } from "../with-worker.js";

export const workerCommand = new Command("worker")
  .description("answer posts until stopped")
  .action(async (_, command: Command) => {
    const settings = readSettings(command);
    const databaseUrl = requireDatabaseUrl(settings);
    const config = await loadConfig(settings.config);
    const stop = abortOnStopSignal();
    await withWorker({ ...settings, databaseUrl, config }, stop, () => once(stop.signal, "abort"));
  });

addSettingFlags(workerCommand, "databaseUrl", "config", "concurrency", "metricsPort", "metricsHost", "shutdownGraceMs");
