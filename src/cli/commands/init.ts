import { writeFile } from "node:fs/promises";
import { Command } from "commander";
import { messageOf, SetupError } from "../../core/errors.js";
import { findConfigFile } from "../config-file.js";

const STARTER = `import { defineConfig, defineTool } from "yoke-pg";
import { z } from "zod";

export default defineConfig({
  agents: {
    assistant: {
      // "demo" is scripted and works offline. For a real model write "anthropic:MODEL" or "openai:MODEL",
      // and put ANTHROPIC_API_KEY or OPENAI_API_KEY in .env.
      model: "demo",
      instructions: "You are a helpful assistant. Keep your answers short.",
      tools: ["current_time"],
    },
  },
  tools: {
    current_time: defineTool({
      description: "Tell the current date and time",
      input: z.object({ timeZone: z.string().optional().describe("Such as Europe/Paris") }),
      execute: async ({ timeZone }) => new Date().toLocaleString("en-GB", { timeZone, timeZoneName: "short" }),
    }),
  },
});
`;

export const initCommand = new Command("init")
  .description("write a yoke.config.ts with one agent and one tool")
  .action(async () => {
    const existing = findConfigFile();
    if (existing) throw new SetupError(`${existing} already exists: edit it, or remove it to start again.`);
    await writeFile("yoke.config.ts", STARTER, { flag: "wx" }).catch((error: unknown) => {
      throw new SetupError(`yoke.config.ts could not be written (${messageOf(error)}): use a folder of your own.`);
    });
    console.log("Wrote yoke.config.ts. Talk to its agent with `yoke dev`.");
  });
