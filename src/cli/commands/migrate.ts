import { Command } from "commander";
import { migrate, migrationSql } from "../../db/schema/migrate.js";
import { addSettingFlags, readSettings, requireDatabaseUrl } from "../settings.js";

export const migrateCommand = addSettingFlags(new Command("migrate"), "databaseUrl")
  .description("install or upgrade Yoke's schemas")
  .option("--sql", "print the script instead of running it")
  .action(async ({ sql }: { sql?: boolean }, command: Command) => {
    if (sql) {
      process.stdout.write(migrationSql());
      return;
    }
    await migrate({ databaseUrl: requireDatabaseUrl(readSettings(command)), onProgress: console.error });
    console.log("Yoke's schema is up to date.");
  });
