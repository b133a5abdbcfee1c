import type { Step } from "../../actors/turn/step/step.js";
import { type Found, toolName } from "./tool.js";

/** Passages by their markers, each with the `seq` of the result that holds it. */
export type Retrieved = ReadonlyMap<string, Found & { seq: number }>;

/** What the searches of a step's own turn have found. What another tool returns does not count, whatever its shape. */
export function retrievedFor({ entries, turn }: Step): Retrieved {
  const retrieved = new Map<string, Found & { seq: number }>();
  // A model may use a call's id again in a later step.
  const toolOfCall = new Map<string, string>();
  for (const { turnId, body, seq } of entries) {
    if (turnId !== turn.turnId) continue;
    for (const part of body.parts) {
      if (part.type === "tool_call") toolOfCall.set(part.toolCallId, part.name);
      if (part.type !== "tool_result" || toolOfCall.get(part.toolCallId) !== toolName) continue;
      const { passages = [] } = (part.output ?? {}) as { passages?: Found[] };
      for (const passage of passages) retrieved.set(passage.cite, { ...passage, seq });
    }
  }
  return retrieved;
}
