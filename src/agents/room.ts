import { estimateTokens } from "../core/clip.js";
import { ModelError } from "../core/errors.js";
import type { Agent } from "./definition.js";
import { type AgentTool, describeTools } from "./tool.js";

/** What a prompt holds besides history. */
export interface Preamble {
  agent: Agent;
  instructions: string;
  tools: ReadonlyMap<string, AgentTool>;
}

/** With less room than this, not even a clipped message fits. */
export const smallestRoom = 32;

/** What the instructions and tools take of a prompt, by estimate. */
export function fixedTokens({ instructions, tools }: Preamble): number {
  return estimateTokens(instructions) + describeTools(tools).tokens;
}

/** The tokens that history may take, once the instructions, the tools and the answer have their share. */
export function roomForHistory(preamble: Preamble): number {
  return Math.floor(preamble.agent.definition.contextTokens * 0.85) - fixedTokens(preamble);
}

export function checkedRoom(preamble: Preamble): number {
  const room = roomForHistory(preamble);
  if (room < smallestRoom) throw noRoom(preamble, `contextTokens (${preamble.agent.definition.contextTokens})`);
  return room;
}

export function noRoom(preamble: Preamble, limit: string): ModelError {
  return new ModelError(
    "permanent",
    `The instructions and tools (about ${fixedTokens(preamble)} tokens) leave no room for the conversation ` +
      `in ${limit}: shorten them or use a larger window`,
  );
}
