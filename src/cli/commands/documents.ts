import { Command } from "commander";
import { Documents } from "../../client/documents.js";
import { Kernel } from "../../client/kernel.js";
import type { PutOptions } from "../documents/put-folder.js";
import { addSettingFlags } from "../settings.js";
import { withDatabase } from "../with-database.js";

const put = addSettingFlags(new Command("put"), "databaseUrl")
  .description("store a folder's Markdown, HTML, text, PDF and office files, each under its path")
  .argument("<folder>", "where the files are")
  .requiredOption("--tenant <id>", "whose documents they are")
  .option("--collection <name>", "the collection to put them in; by default the folder's name")
  .option("--base-url <url>", "where the folder is published, so that citations can link to its files")
  .option("--prune", "delete the collection's documents that have no file in the folder")
  .action(async (folder: string, options: PutOptions & { tenant: string }, command: Command) => {
    const { putFolder } = await import("../documents/put-folder.js");
    const { failed } = await withDatabase(command, (db) =>
      putFolder(new Documents(new Kernel(db, { tenantId: options.tenant })), folder, options),
    );
    if (failed > 0) process.exitCode = 1;
  });

export const documentsCommand = new Command("documents").description("load the documents that agents search");
documentsCommand.addCommand(put);
