// The agent of the chaos run. A post reads "FORUM/NUMBER TOOL". The agent calls that tool once, then names the post in
// its reply. Whatever must stay in the monologue holds the word "private".
import { setTimeout as sleep } from "node:timers/promises";
import { slackBridge, webhookBridge } from "../../dist/index.js";
import * as hostile from "../fairness/agents.js";
import { call } from "../support/messages.js";
import { messageText, strictModel } from "../support/strict-model.js";
import { checkProvider } from "./provider.js";

const pause = (longestMs) => sleep(Math.random() * longestMs);
const callsIn = ({ body }) => body.parts.filter(({ type }) => type === "tool_call");

async function step({ messages }) {
  await pause(150);
  checkProvider();
  const open = messages.slice(1 + messages.findLastIndex((m) => m.role === "assistant" && callsIn(m).length === 0));
  const called = new Set(open.flatMap(callsIn).map(({ input }) => input.post));
  const posts = open.flatMap((m) => (m.role === "user" ? [...messageText(m).matchAll(/(\d+\/\d+) (\w+)/g)] : []));
  const calls = posts
    .filter(([, post]) => !called.has(post))
    .map(([, post, tool]) => call(tool, { post }, `call_${post.replace("/", "_")}`));
  const answer = { type: "text", text: `Answered ${posts.map(([, post]) => post).join(" ")}` };
  return [{ type: "reasoning", text: "private thoughts" }, ...(calls.length > 0 ? calls : [answer])];
}

async function summarise() {
  await pause(300);
  checkProvider();
  return "A private summary.";
}

/** Its effect is a line that the harness reads. It lingers afterwards, so that faults come between effect and result. */
const tool = (idempotent) => ({
  description: "A TypeScript tool",
  input: { type: "object" },
  idempotent,
  async execute(_, { idempotencyKey }) {
    console.log(idempotencyKey);
    await pause(400);
    return "private: done";
  },
});

const { webhook, slack } = JSON.parse(process.env.BRIDGES);

export default {
  bridges: { webhook: webhookBridge(webhook), slack: slackBridge(slack) },
  agents: {
    ...hostile.agents,
    agent: {
      // A new double each time, because one keeps every request.
      model: (request) => strictModel(step, { summarise })(request),
      tools: ["book", "refund", "bill", "charge", "lookup"],
      contextTokens: 3000,
    },
  },
  tools: { ...hostile.tools, charge: tool(false), lookup: tool(true) },
};
