import { slackBridge, webhookBridge } from "../../dist/index.js";
import * as hostile from "../fairness/agents.js";
import { agents, pause } from "./agents.js";

/** Its effect is a line that the harness reads. It lingers afterwards, so that faults come between effect and result. */
const tool = (idempotent) => ({
  description: "A TypeScript tool",
  input: { type: "object" },
  idempotent,
  async execute(_, { idempotencyKey }) {
    console.log(`effect ${idempotencyKey}`);
    await pause(400);
    return "private: done";
  },
});

const { webhook, slack, shop } = JSON.parse(process.env.OUTSIDE);

export default {
  bridges: { webhook: webhookBridge(webhook), slack: slackBridge(slack) },
  mcp: { shop: { ...shop, approval: false } },
  agents: { ...hostile.agents, ...agents },
  tools: { ...hostile.tools, charge: tool(false), lookup: tool(true) },
};
