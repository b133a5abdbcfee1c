import { useLayoutEffect, useRef } from "preact/hooks";
import type { ToolCallPart } from "../../src/core/body.js";
import type { Trace } from "../../src/core/monologue.js";
import type { Entry } from "../data/transcript.js";
import { Decision } from "../parts/decision.js";
import { count, duration, elapsed, facts, Time, tokens } from "../parts/format.js";
import { Badge } from "../parts/states.js";
import { Content } from "./content.js";
import type { Overview } from "./overview.js";

interface EntryProps {
  message: Entry;
  overview: Overview;
  agentName: string;
  /** Each new value brings the entry into view. */
  pointer?: object;
}

const noteNames = { summary: "Summary", timer: "Timer", task: "Task", handoff: "Hand-over", failure: "Failure notice" };

export function MonologueEntry({ message, overview: { calls, approvals }, agentName, pointer }: EntryProps) {
  const element = useRef<HTMLElement>(null);
  useLayoutEffect(() => pointer && element.current?.focus(), [pointer]);

  const { author, note, inputTokens, outputTokens = 0, ms } = (message.trace ?? {}) as Trace & { ms?: number };
  const result = message.body.parts.find((part) => part.type === "tool_result");
  const answered = calls.find(
    (call) =>
      call.turnId === message.turnId && call.toolCallId === result?.toolCallId && call.createdAt <= message.createdAt,
  );
  const byAgent = message.authorParticipantId !== null && author === undefined && !note;
  const title = note
    ? noteNames[note]
    : result
      ? result.isError
        ? "Error"
        : "Result"
      : byAgent
        ? agentName
        : (author ?? "System");

  function aboutCall({ toolCallId }: ToolCallPart) {
    const call = calls.find((each) => each.messageId === message.id && each.toolCallId === toolCallId);
    const approval = approvals.find(({ id }) => id === call?.id);
    return (
      <>
        {approval && <Decision approval={approval} />}
        {(call?.status === "ready" || call?.status === "running") && <Badge status={call.status} />}
      </>
    );
  }

  return (
    <article ref={element} class={pointer ? "message is-source" : "message"} tabIndex={-1}>
      <header class="row">
        <strong class={byAgent ? "agent" : undefined}>{title}</strong>
        <span class="note grow">{answered ? <code>{answered.name}</code> : <Time at={message.createdAt} />}</span>
        <span class="note">
          {facts(
            message.body.meta?.guardianInject
              ? "guidance"
              : message.gate !== "answer" && message.gate?.replaceAll("_", " "),
            inputTokens !== undefined && tokens(inputTokens, outputTokens),
            ms !== undefined && duration(ms),
            answered && answered.attempts > 1 && count(answered.attempts, "attempt"),
            answered && elapsed(answered),
          )}
        </span>
      </header>
      <Content message={message} aboutCall={aboutCall} />
    </article>
  );
}
