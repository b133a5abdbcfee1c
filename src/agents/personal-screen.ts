import type { Part } from "../core/body.js";
import { isWithheld, type MonologueEntry, type PersonalMark, type Trace } from "../core/monologue.js";
import { textPart } from "./prompt-passage.js";

const reason = "it may hold personal information that is no longer to be used here";

/** Whether all that a marked message may repeat can still be shown to a step that has the mark `now`. */
export function stillHolds(mark: PersonalMark, now: PersonalMark | undefined): boolean {
  return (
    mark.personId === now?.personId &&
    (mark.forgotten ?? now.forgotten) === now.forgotten &&
    (mark.departures ?? now.departures) === now.departures
  );
}

/** Hides what was made from a memory, or from another forum, that may no longer be shown. Give it entries in order. */
export class PersonalScreen {
  /** It has let something personal through. */
  hasShown = false;
  /** Some of that may be from another forum. */
  hasShownOtherForums = false;
  readonly #now: PersonalMark | undefined;
  readonly #keepsText: boolean;
  #hidesResults = false;

  /** `keepsText` is false where no person has read what the agent said. */
  constructor(now: PersonalMark | undefined, { keepsText = true } = {}) {
    this.#now = now;
    this.#keepsText = keepsText;
  }

  show(entries: readonly MonologueEntry[]): MonologueEntry[] {
    return entries.map((entry) => {
      const { personal } = entry.trace;
      const isHidden = personal !== undefined && !stillHolds(personal, this.#now);
      if (personal && !isHidden) {
        this.hasShown = true;
        this.hasShownOtherForums ||= personal.departures !== undefined;
      }
      // Results follow their step, before any other step that has calls.
      if (entry.byAgent && entry.body.parts.some(({ type }) => type === "tool_call")) this.#hidesResults = isHidden;
      if (isHidden) return entry.trace.note ? hiddenNote(entry) : hiddenStep(entry, this.#keepsText);
      return this.#hidesResults ? hiddenResult(entry) : entry;
    });
  }
}

/** A summary without parts is written again, as an erased one is. */
function hiddenNote(entry: MonologueEntry): MonologueEntry {
  const parts = entry.trace.note === "summary" ? [] : [textPart(`(Left out, because ${reason}.)`)];
  return { ...entry, body: { ...entry.body, parts } };
}

/** Keeps what was said in the forum, and the names of the tools that were called. */
function hiddenStep(entry: MonologueEntry, keepsText: boolean): MonologueEntry {
  const { sentText, feedback: _, verdict: __, ...trace } = entry.trace;
  const written = entry.body.parts.filter((part) => part.type === "text").map(({ providerData: _, ...part }) => part);
  const said = sentText === undefined || entry.body.parts.length === 0 ? written : [textPart(sentText)];
  const calls = entry.body.parts
    .filter((part) => part.type === "tool_call")
    .map(({ type, toolCallId, name }): Part => ({ type, toolCallId, name, input: {} }));
  return { ...entry, trace, body: { parts: [...(keepsText && wasSaid(entry.trace) ? said : []), ...calls] } };
}

function wasSaid(trace: Trace): boolean {
  return !isWithheld(trace) && trace.forward !== "none" && trace.forward !== "final";
}

function hiddenResult(entry: MonologueEntry): MonologueEntry {
  const [part] = entry.body.parts;
  if (part?.type !== "tool_result") return entry;
  const { toolCallId, isError } = part;
  const output = `The call ${isError ? "failed" : "succeeded"}. The rest is left out, because ${reason}.`;
  const { forumFiles: _, ...trace } = entry.trace;
  return { ...entry, trace, body: { parts: [{ type: "tool_result", toolCallId, output, isError }] } };
}
