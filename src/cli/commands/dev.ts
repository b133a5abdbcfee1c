import { Command } from "commander";
import { SetupError } from "../../core/errors.js";
import { migrate } from "../../db/schema/migrate.js";
import type { Config } from "../../index.js";
import { loadConfig } from "../config-file.js";
import { openDevDatabase } from "../dev-database.js";
import { addSettingFlags, readSettings } from "../settings.js";
import { abortOnStopSignal } from "../stop-signal.js";
import { dim } from "../terminal-text.js";
import { withConsole } from "../with-console.js";
import { withWorker } from "../with-worker.js";

interface DevOptions {
  agent?: string;
  conversation: string;
}

function chooseAgent(config: Config, named?: string): string {
  const names = Object.keys(config.agents ?? {});
  const name = named ?? names[0];
  if (name === undefined) throw new SetupError("The config file has no agent to talk to: add one under `agents`.");
  if (names.includes(name)) return name;
  throw new SetupError(`--agent must be an agent of the config file: ${names.join(", ") || "it has none"}.`);
}

const tell = (text: string) => console.error(dim(text, process.stderr));

async function dev(options: DevOptions, command: Command): Promise<void> {
  const settings = readSettings(command);
  const fromFile = await loadConfig(settings.config);
  const config = fromFile ?? (await import("../demo-config.js")).demoConfig;
  const agent = chooseAgent(config, options.agent);

  const stop = abortOnStopSignal();
  const database = await openDevDatabase(settings);
  try {
    const databaseUrl = database.url;
    await migrate({ databaseUrl, onProgress: tell });
    // In a database that was named, other tenants' turns are for other workers, with another config file.
    const onlyTenantId = settings.databaseUrl ? "dev" : undefined;
    await withWorker(
      { ...settings, databaseUrl, config, onlyTenantId, logLevel: settings.logLevel ?? "warn", shutdownGraceMs: 1000 },
      stop,
      () =>
        withConsole({ ...settings, databaseUrl }, "dev", async (link) => {
          tell(`Database: ${database.psql}`);
          tell(`Console: ${link}`);
          if (onlyTenantId) tell('Only the tenant "dev" is answered, and no bridge runs. `yoke worker` serves all.');
          if (!fromFile) tell("This is the demo agent: ask it the time. `yoke init` writes a config for your own.");
          const { chat } = await import("../chat/chat.js");
          await chat({ databaseUrl, agent, conversation: options.conversation, stop });
        }),
    );
  } finally {
    await database.stop();
  }
}

export const devCommand = addSettingFlags(new Command("dev"), "databaseUrl", "config", "port")
  .description("chat with an agent in the terminal, on a private database unless one is named")
  .option("--agent <name>", "the agent to talk to (default: the config file's first)")
  .option("--conversation <name>", "the conversation to continue or start", "terminal")
  .action(dev);
