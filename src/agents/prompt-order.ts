import { isHeldFrom, type MonologueEntry } from "../core/monologue.js";
import { isOwnPost, makePassage, type Passage, passageOf } from "./prompt-passage.js";

/**
 * Puts entries in the order that the agent met them: an input before the first step that saw it, and after each step
 * one result for each of its calls. Input that `turnId` holds back is left out, and so is the summary. A post in the
 * agent's name waits for the input that follows it, so that a prompt ends with what the agent is to answer.
 */
export function inPromptOrder(entries: readonly MonologueEntry[], turnId: string | null): Passage[] {
  const ordered: Passage[] = [];
  const openCalls = new Map<string, { slot: number; turnId: string | null }>();
  const unseen: Passage[] = [];

  const placeInputs = (sawSeq: number, seenBy: string | null) => {
    let end = unseen.length;
    while (seenBy !== null && end > 0 && !isInputSeen(unseen[end - 1] as Passage, sawSeq, seenBy)) end--;
    let stillUnseen = 0;
    for (const input of unseen) {
      if (end-- > 0 && isSeen(input, sawSeq, seenBy)) ordered.push(input);
      else unseen[stillUnseen++] = input;
    }
    while (unseen.length > stillUnseen) unseen.pop();
  };

  for (const entry of entries) {
    const passage = passageOf(entry);
    if (passage === null || entry.trace.note === "summary") continue;
    if (passage.message.role === "user" || isOwnPost(entry)) {
      unseen.push(passage);
    } else if (passage.message.role === "assistant") {
      placeInputs(entry.trace.sawSeq ?? entry.seq, entry.turnId);
      ordered.push(passage);
      for (const id of passage.callIds) openCalls.set(id, { slot: ordered.push(awaited) - 1, turnId: entry.turnId });
    } else {
      const id = passage.callIds[0] as string;
      const call = openCalls.get(id);
      if (!call || (entry.turnId ?? call.turnId) !== (call.turnId ?? entry.turnId)) continue;
      ordered[call.slot] = passage;
      openCalls.delete(id);
    }
  }
  placeInputs(Number.POSITIVE_INFINITY, turnId);
  return ordered;
}

function isSeen({ entry }: Passage, sawSeq: number, seenBy: string | null): boolean {
  return entry !== null && (entry.trace.shownFrom ?? entry.seq) <= sawSeq && !isHeldFrom(entry, seenBy);
}

function isInputSeen(passage: Passage, sawSeq: number, seenBy: string | null): boolean {
  return passage.message.role === "user" && isSeen(passage, sawSeq, seenBy);
}

/** Holds a result's place, and stays when none was stored. It gets its call's id when the prompt is built. */
const awaited = makePassage(null, {
  role: "tool",
  body: {
    parts: [
      {
        type: "tool_result",
        toolCallId: "",
        output: "No result is on record for this call. Its outcome is unknown.",
        isError: true,
      },
    ],
  },
});
