import { Command } from "commander";
import { readStatus, type Status } from "../../db/status.js";
import { addSettingFlags } from "../settings.js";
import { table } from "../table.js";
import { withDatabase } from "../with-database.js";

function format({ backlog, turns, delays, outages, failures, unremovedFiles, workers }: Status): string {
  return [
    table("Backlog", backlog, "empty"),
    table("Turns", turns, "none yet"),
    table("Delayed turns", delays, "none"),
    table("Model outages", outages, "none"),
    table("Latest failures", failures, "none"),
    ...(unremovedFiles.length > 0 ? [table("Erased files not yet removed", unremovedFiles, "")] : []),
    table("Workers", workers, "none, so nothing is being answered: run `yoke worker`"),
  ].join("\n\n");
}

export const statusCommand = addSettingFlags(new Command("status"), "databaseUrl")
  .description("show the backlog, turns, delays, outages, failures and workers")
  .option("--json", "print one JSON object instead of tables")
  .action(async ({ json }: { json?: boolean }, command: Command) => {
    const status = await withDatabase(command, readStatus);
    console.log(json ? JSON.stringify(status, null, 2) : format(status));
  });
