import { PersonalScreen } from "../../../agents/personal-screen.js";
import { buildPrompt } from "../../../agents/prompt.js";
import { roomForHistory } from "../../../agents/room.js";
import type { CallOrigin } from "../../../agents/tool.js";
import type { TurnScope } from "../scope.js";
import type { Histories } from "../step/history-cache.js";

/** A call may run long after its step, and in another worker, so the step's messages are built again on request. */
export function callOrigin(histories: Histories, scope: TurnScope, toolCallId: string): CallOrigin {
  const { turn, agent } = scope;
  return {
    toolCallId,
    async messages() {
      const all = await histories.of(scope);
      const step = all.findLast(({ body }) => body.parts.some(({ type }) => type === "tool_call"));
      const entries = new PersonalScreen(step?.trace.personal).show(all.slice(0, step?.trace.sawSeq));
      const room = roomForHistory({ agent, instructions: agent.definition.instructions, tools: agent.tools });
      return buildPrompt({ agentName: agent.name, entries, turnId: turn.turnId, room }).messages;
    },
  };
}
