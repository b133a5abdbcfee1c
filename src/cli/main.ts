#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import dotenv from "dotenv";
import pg from "pg";
import { SetupError, YokeError } from "../core/errors.js";
import { devCommand } from "./commands/dev.js";
import { documentsCommand } from "./commands/documents.js";
import { initCommand } from "./commands/init.js";
import { keyCommand } from "./commands/key.js";
import { migrateCommand } from "./commands/migrate.js";
import { serveCommand } from "./commands/serve.js";
import { statusCommand } from "./commands/status.js";
import { workerCommand } from "./commands/worker.js";
import { oneLine } from "./terminal-text.js";

const { version, description } = createRequire(import.meta.url)("../../package.json");

// Commands import what is slow to load only when they run.
const commands = [
  devCommand,
  initCommand,
  migrateCommand,
  workerCommand,
  serveCommand,
  keyCommand,
  documentsCommand,
  statusCommand,
];

const program = new Command("yoke").description(description).version(version);
for (const command of commands) program.addCommand(command);

// A reader that has seen enough, such as `head`, is not a failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  dotenv.config({ quiet: true });
  await program.parseAsync();
} catch (error) {
  const isExpected = error instanceof SetupError || error instanceof YokeError || error instanceof pg.DatabaseError;
  console.error(isExpected ? `error: ${oneLine(error.message)}` : error);
  process.exitCode = 1;
}

// A config file may hold connections or timers of its own, so exit without waiting for them, once output is written.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
process.exit();
