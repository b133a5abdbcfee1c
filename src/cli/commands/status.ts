import { Command } from "commander";
import { withConnection } from "../../db/connection-error.js";
import { assertSchema } from "../../db/migrate.js";
import { readStatus, type Status } from "../../db/status.js";
import { addSettingFlags, readSettings, requireDatabaseUrl } from "../settings.js";
import { oneLine } from "../terminal-text.js";

const cell = (value: unknown) => (value instanceof Date ? value.toISOString() : oneLine(String(value), 120));
const heading = (key: string) => key.replace(/[A-Z]/g, " $&").toUpperCase();

function table(title: string, records: object[], whenEmpty: string): string {
  if (!records[0]) return `${title}: ${whenEmpty}`;
  const headings = Object.keys(records[0]).map(heading);
  const rows = [headings, ...records.map((record) => Object.values(record).map(cell))];
  const widths = headings.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const lines = rows.map((row) => row.map((text, column) => text.padEnd(widths[column] ?? 0)).join("  "));
  return [`${title}:`, ...lines.map((line) => `  ${line.trimEnd()}`)].join("\n");
}

function format({ backlog, turns, failures, workers }: Status): string {
  return [
    table("Backlog", backlog, "empty"),
    table("Turns", turns, "none yet"),
    table("Latest failures", failures, "none"),
    table("Workers", workers, "none, so nothing is being answered: run `yoke worker`"),
  ].join("\n\n");
}

export const statusCommand = addSettingFlags(new Command("status"), "databaseUrl")
  .description("show the backlog, turns, failures and workers")
  .option("--json", "print one JSON object instead of tables")
  .action(async ({ json }: { json?: boolean }, command: Command) => {
    const status = await withConnection(requireDatabaseUrl(readSettings(command)), async (db) => {
      await assertSchema(db);
      return readStatus(db);
    });
    console.log(json ? JSON.stringify(status, null, 2) : format(status));
  });
