import { z } from "zod";
import { defineConfig, defineTool } from "../index.js";

/** What `yoke dev` runs in a folder with no config file. */
export const demoConfig = defineConfig({
  agents: { demo: { model: "demo", tools: ["current_time"] } },
  tools: {
    current_time: defineTool({
      description: "Tell the current date and time",
      input: z.object({}),
      execute: async () => new Date().toString(),
    }),
  },
});
