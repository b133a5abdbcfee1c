import type { Step } from "../../actors/turn/step/step.js";
import { roomForHistory } from "../../agents/room.js";
import { grantOf, nameOf } from "./names.js";
import type { Server } from "./server.js";
import type { Warn } from "./warnings.js";

/** OpenAI refuses more than 128, and later hooks may add some. */
const maxTools = 120;

/** Adds the servers' tools to a step's, in the order of the agent's list. They leave half of the room to history. */
export async function offerTools(step: Step, servers: ReadonlyMap<string, Server>, warn: Warn): Promise<undefined> {
  const { agent, context, signal } = step;
  const grants = agent.suppliedTools.map(grantOf);
  const names = [...new Set(grants.map(({ server }) => server))];
  const found = await Promise.all(names.map((name) => servers.get(name)?.toolsFor(context, signal)));
  const tools = new Map(step.tools);
  let tokensLeft = roomForHistory(step) / 2;

  for (const { server, tool } of grants) {
    const list = found[names.indexOf(server)];
    if (!list) continue;
    for (const name of tool === undefined ? list.keys() : [nameOf(server, tool)]) {
      if (tools.has(name)) continue;
      const listed = list.get(name);
      if (!listed) {
        warn({ server, tool }, "An MCP server lacks a tool that the file names.");
      } else if (tools.size >= maxTools || listed.tokens > tokensLeft) {
        warn({ server, agent: agent.name }, "An agent has no room for some MCP tools. List only those that it needs.");
      } else if (listed.fault !== undefined) {
        warn({ server, tool: listed.name.slice(0, 128), reason: listed.fault }, "An MCP tool is left out.");
      } else {
        tools.set(name, listed.tool);
        tokensLeft -= listed.tokens;
      }
    }
  }
  step.tools = tools;
}
