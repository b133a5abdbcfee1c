import { Command } from "commander";
import { Kernel } from "../../client/kernel.js";
import { Keys } from "../../client/keys.js";
import { addSettingFlags } from "../settings.js";
import { table } from "../table.js";
import { withDatabase } from "../with-database.js";

function subcommand(name: string, description: string): Command {
  const command = new Command(name).description(description).requiredOption("--tenant <id>", "whose key it is");
  return addSettingFlags(command, "databaseUrl");
}

function withKeys<Result>(command: Command, use: (keys: Keys) => Promise<Result>): Promise<Result> {
  return withDatabase(command, (db) => use(new Keys(new Kernel(db, { tenantId: command.getOptionValue("tenant") }))));
}

const create = subcommand("create", "make a key and print it; it is not shown again")
  .option("--name <name>", "what the key is for")
  .action(async ({ name }: { name?: string }, command: Command) => {
    console.log((await withKeys(command, (keys) => keys.create({ name }))).key);
  });

const list = subcommand("list", "list a tenant's keys")
  .option("--json", "print a JSON array instead of a table")
  .action(async ({ json }: { json?: boolean }, command: Command) => {
    const found = await withKeys(command, (keys) => keys.list());
    console.log(json ? JSON.stringify(found, null, 2) : table("Keys", found, "none"));
  });

const revoke = subcommand("revoke", "end a key, with its tokens and open streams")
  .argument("<id>", "the key's id, from `yoke key list`")
  .action(async (id: string, _, command: Command) => {
    const { hint } = await withKeys(command, (keys) => keys.revoke(id));
    console.log(`Revoked ${hint}…`);
  });

export const keyCommand = new Command("key").description("create, list and revoke keys of the HTTP API");
for (const command of [create, list, revoke]) keyCommand.addCommand(command);
